// Any bytes, as each kind of code that the JVM agent makes unwinding tables for.
#include <cstdlib>
#include <iterator>

#include "agent/jvmti/frames/frame_rules.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  constexpr const char* kStubs[] = {"stub", "I2C/C2I", "ExceptionBlob", "SafepointBlob", "_linkTo"};
  constexpr uint64_t kVma = 0x7f00'0000'0000;
  for (const op_code_kind kind : {OP_CODE_COMPILED, OP_CODE_INTERPRETER, OP_CODE_STUB}) {
    const char* name = kStubs[size % std::size(kStubs)];
    const auto rules = jitagent::jvmti::frames::recognise_frames(
        jitagent::opagent::Architecture::kX86_64, kind, name, {data, size});
    std::vector<uint8_t> buffer(OP_UNWIND_BUFFER_SIZE(rules.size()));
    op_unwind_table table{};
    table.size = sizeof table;
    if (!rules.empty() && op_encode_unwind_table(kVma, size, rules.data(), rules.size(),
                                                 buffer.data(), buffer.size(), &table) != 0) {
      std::abort();
    }
  }
  return 0;
}
