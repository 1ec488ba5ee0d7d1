// Any bytes, as each kind of code that the JVM agent makes unwinding tables for.
#include <cstdlib>
#include <iterator>

#include "agent/jvmti/frames/frame_rules.h"
#include "libopagent/cfi/table.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using jitagent::opagent::Architecture;
  constexpr const char* kStubs[] = {"stub", "I2C/C2I", "ExceptionBlob", "SafepointBlob", "_linkTo"};
  constexpr uint64_t kVma = 0x7f00'0000'0000;
  const char* name = kStubs[size % std::size(kStubs)];
  for (const Architecture architecture : {Architecture::kX86_64, Architecture::kAarch64}) {
    for (const op_code_kind kind : {OP_CODE_COMPILED, OP_CODE_INTERPRETER, OP_CODE_STUB}) {
      const auto rules =
          jitagent::jvmti::frames::recognise_frames(architecture, kind, name, {data, size});
      std::vector<uint8_t> buffer(OP_UNWIND_BUFFER_SIZE(rules.size()));
      op_unwind_table table{};
      if (!rules.empty() &&
          jitagent::opagent::encode_unwind_table(architecture, kVma, size, rules, buffer.data(),
                                                 buffer.size(), table) != 0) {
        std::abort();
      }
    }
  }
  return 0;
}
