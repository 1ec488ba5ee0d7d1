// The interpreter runs in a frame, except on the way into a method, on the way out of one, and in
// intrinsics such as Math.sin. Each of those has instructions that occur nowhere else.
#include "tools/runtimes/hotspot/interpreter_code.h"

#include <algorithm>
#include <string_view>

namespace jitagent::runtimes {
namespace {

constexpr size_t kNoMatch = std::string_view::npos;

size_t step_back(size_t offset, size_t distance) {
  return offset - std::min(offset, distance);
}

bool has_bits(std::string_view code, size_t offset, uint8_t mask, uint8_t value) {
  return offset < code.size() && (static_cast<uint8_t>(code[offset]) & mask) == value;
}

// A method's entry reads the number of parameters, clears the locals, and then builds the frame.
bool is_entering(std::string_view code, size_t offset) {
  constexpr std::string_view kBuildFrame =
      "\x50\x55\x48\x8b\xec\x41\x55";  // push rax; push rbp; ...
  constexpr size_t kLinkOffset = 2;    // of `mov rbp, rsp`
  constexpr size_t kLongestEntry = 256;
  const size_t build =
      code.substr(0, offset + kLongestEntry).find(kBuildFrame, step_back(offset, kLinkOffset));
  if (build == kNoMatch) return false;
  for (size_t start = step_back(build, kLongestEntry); start <= offset; ++start) {
    // mov reg, [rbx + n]; movzx ecx, word [reg + n]
    const std::string_view next = code.substr(start);  // no shorter than `mov rbp, rsp; push r13`
    if (next.starts_with("\x48\x8b") && next.substr(4).starts_with("\x0f\xb7")) return true;
  }
  return false;
}

// Whether `pop reg; mov rsp, reg` comes next, as it does after each `leave` that removes a frame.
bool restores_callers_stack(std::string_view code) {
  constexpr std::string_view kClearThreadFlag = "\x41\xc6\x87";  // for JFR, from JDK 25
  constexpr size_t kClearThreadFlagSize = 8;
  size_t pop = code.starts_with(kClearThreadFlag) ? kClearThreadFlagSize : 0;
  if (has_bits(code, pop, 0xff, 0x41)) ++pop;
  return has_bits(code, pop, 0xf8, 0x58) && has_bits(code, pop + 1, 0xfe, 0x48) &&
         has_bits(code, pop + 2, 0xff, 0x8b) && has_bits(code, pop + 3, 0xf8, 0xe0);
}

// An exit lasts from `leave` to an indirect jump. The one for exceptions calls the VM on its way.
bool is_exiting(std::string_view code, size_t offset) {
  constexpr size_t kLongestExit = 128;
  for (size_t after = offset; after > step_back(offset, kLongestExit); --after) {
    const size_t byte = after - 1;
    if (code[byte] == '\xc9' && restores_callers_stack(code.substr(after))) return true;
    // jmp reg, or jmp [rbx + n] to OSR code
    const bool jumps = code[byte] == '\xff' &&
                       (has_bits(code, after, 0xf8, 0xe0) || has_bits(code, after, 0x3f, 0x23));
    if (jumps && after < offset) return false;
  }
  return false;
}

// An intrinsic has no mark at its start, and ends in `pop reg; mov rsp, r13; jmp reg`.
bool is_in_intrinsic(std::string_view code, size_t offset) {
  constexpr std::string_view kEnd = "\x49\x8b\xe5\xff";
  constexpr size_t kJumpOffset = 3;
  constexpr size_t kLongestIntrinsic = 64;
  return code.substr(0, offset + kLongestIntrinsic).find(kEnd, step_back(offset, kJumpOffset)) !=
         kNoMatch;
}

}  // namespace

bool hotspot_interpreter_lacks_frame(Bytes code, uint64_t offset) {
  const std::string_view text = as_text(code);
  return offset < text.size() &&
         (is_entering(text, offset) || is_exiting(text, offset) || is_in_intrinsic(text, offset));
}

}  // namespace jitagent::runtimes
