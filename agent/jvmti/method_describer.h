// Turns a CompiledMethodLoad event into a function with its name, lines and inline stacks.
#pragma once

#include <jvmti.h>
#include <jvmticmlr.h>

#include <array>
#include <memory_resource>
#include <optional>
#include <span>
#include <vector>

#include "agent/jvmti/event_methods.h"
#include "agent/jvmti/numbering.h"
#include "libopagent.h"

namespace jitagent::jvmti {

struct MethodLoad {
  jmethodID method;
  const void* code;
  uint32_t code_size;
  std::span<const jvmtiAddrLocationMap> map;
  const void* compile_info;
};

// For one event. Between two events the compilers empty the CPU's caches, and each page that an
// event touches costs a page walk. So this lives on the stack, with the memory that most events
// need.
class MethodDescriber {
 public:
  MethodDescriber(jvmtiEnv* jvmti, const MethodLoad& load, bool with_lines);

  // Once. The result points into this object and `names`. Nothing if the JVM names no method.
  // `unload_count` is the number of unload events so far.
  std::optional<op_function> describe(MethodNames& names, uint64_t unload_count);

 private:
  struct Level {
    jmethodID id;
    LineSpan span;
    uint32_t method;
    uint32_t frame;
  };
  struct FrameTraits {
    static uint64_t key(const op_inline_frame& frame) {
      return (uint64_t{frame.caller} << 40) ^ (uint64_t{frame.method} << 20) ^ frame.line;
    }
    static bool same(const op_inline_frame& a, const op_inline_frame& b) {
      return a.method == b.method && a.line == b.line && a.caller == b.caller;
    }
  };

  void add_ranges(uint32_t compiled);
  void apply_smaps(const MethodNames& names, op_function& function);
  uint32_t frame_of_stack(const PCStackInfo& stack);
  uint32_t outermost_frame(uint32_t method, jlocation bytecode_index);
  void extend_to(uint64_t end, uint32_t frame);

  const MethodLoad load_;
  const bool with_lines_;
  const std::span<const PCStackInfo> stacks_;
  std::array<std::byte, 4096> first_memory_;
  std::pmr::monotonic_buffer_resource memory_{first_memory_.data(), first_memory_.size()};
  Numbering<op_inline_frame, FrameTraits> frames_;
  std::pmr::vector<op_inline_range> ranges_;
  // The previous pc's stack, outermost first: neighbouring pcs mostly share their outer frames.
  std::pmr::vector<Level> levels_;
  EventMethods methods_;
  // The methods and frames once more, if any has a source map.
  std::pmr::vector<op_method> mapped_methods_{&memory_};
  std::pmr::vector<op_inline_frame> mapped_frames_{&memory_};
};

}  // namespace jitagent::jvmti
