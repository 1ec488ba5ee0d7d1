// Any bytes as an extension's blocks, and as inline stacks. What is accepted must be safe to
// follow.
#include "tools/jitdump/extension.h"

#include <cstdlib>
#include <string>

#include "libopagent/wire/extension.h"
#include "tools/base/error.h"

namespace jitagent::jitdump {
namespace {

void try_inline_stacks(ByteReader payload) {
  InlineStacks stacks;
  try {
    stacks = read_inline_stacks(payload);
  } catch (const Error&) {
    return;
  }
  uint32_t previous_end = 0;
  for (const InlineStacks::Range& range : stacks.ranges) {
    if (range.begin < previous_end || range.end < range.begin) std::abort();
    previous_end = range.end;
    uint32_t depth = 0;
    for (uint32_t frame = range.frame; frame != InlineStacks::kNoCaller;
         frame = stacks.frames.at(frame).caller) {
      if (++depth > kMaxInlineDepth || stacks.frames.at(frame).method >= stacks.methods.size()) {
        std::abort();
      }
    }
  }
}

}  // namespace
}  // namespace jitagent::jitdump

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace jitagent;
  jitdump::try_inline_stacks(ByteReader({data, size}));

  const std::string trailer = std::string(wire::extension::kMagic).append(as_text({data, size}));
  try {
    const jitdump::Extension extension =
        jitdump::read_extension(ByteReader(as_bytes(trailer))).value();
    if (extension.inline_stacks) jitdump::try_inline_stacks(*extension.inline_stacks);
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
