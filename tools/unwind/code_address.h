// An address as the unwinder needs to know it, and the rules that hold there.
#pragma once

#include <cstdint>
#include <optional>

#include "tools/jitdump/dump.h"
#include "tools/runtimes/runtime.h"
#include "tools/symbols/native_image.h"
#include "tools/unwind/rules.h"

namespace jitagent::unwind {

// In native code, in generated code, or, with all null, in code that nothing describes.
struct CodeAddress {
  // An interpreter that is many routines in one body. It makes nearly all calls from a frame, but
  // may be interrupted while it builds one.
  bool is_in_interpreter() const {
    return kind == jitdump::CodeKind::kInterpreter &&
           without_prologue != runtimes::WithoutPrologue::kHasFramePointer;
  }

  symbols::NativeImage* image = nullptr;
  const jitdump::Dump* dump = nullptr;
  const jitdump::Body* body = nullptr;
  uint64_t address = 0;  // the ELF file's own, or an offset into the body
  jitdump::CodeKind kind = jitdump::CodeKind::kCompiled;
  runtimes::WithoutPrologue without_prologue = runtimes::WithoutPrologue::kUnknown;
  decltype(runtimes::Runtime::interpreter_lacks_frame) interpreter_lacks_frame = nullptr;
  bool is_gap = false;  // see VmFrames::gap_at()
  const runtimes::VmFrames* vm_frames = nullptr;

  // The unwinder's note of the rules for a call here, which saves it a look-up.
  const std::optional<Rules>* call_rules = nullptr;
};

// Whether the code is a part of an interpreter that is known to run in its caller's frame.
bool is_frameless_interpreter_code(const CodeAddress& code, const Machine& machine);

// `interrupted`: the address is an instruction's start, not a place inside a call.
std::optional<Rules> find_rules(const CodeAddress& code, bool interrupted, const Machine& machine);

}  // namespace jitagent::unwind
