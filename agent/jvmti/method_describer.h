// Turns a CompiledMethodLoad event into a function with its name, lines and inline stacks.
#pragma once

#include <jvmti.h>
#include <jvmticmlr.h>

#include <optional>
#include <span>
#include <vector>

#include "agent/jvmti/method_cache.h"
#include "libopagent.h"

namespace jitagent::jvmti {

struct MethodLoad {
  jmethodID method;
  const void* code;
  uint32_t code_size;
  std::span<const jvmtiAddrLocationMap> map;
  const void* compile_info;
};

// For one thread at a time. It keeps its memory between events.
class MethodDescriber {
 public:
  // The result points into this object, until the next call. Nothing if the JVM names no method.
  std::optional<op_function> describe(jvmtiEnv* jvmti, const MethodLoad& load, bool with_lines,
                                      uint64_t unload_count);

 private:
  struct Level {
    jmethodID method;
    jint bytecode_index;
    uint32_t frame;
  };

  void add_ranges(const MethodLoad& load, Method& compiled);
  uint32_t frame_of_stack(const PCStackInfo& stack);
  uint32_t frame_for(Method* method, jlocation bytecode_index, uint32_t caller);
  uint32_t intern(const op_inline_frame& frame);
  uint32_t& slot_for(const op_inline_frame& frame);
  void extend_to(uint64_t end, uint32_t frame);

  MethodCache cache_;
  Method unknown_{"[unknown method]", nullptr, {}};
  std::vector<op_method> methods_;
  std::vector<op_inline_frame> frames_;
  std::vector<op_inline_range> ranges_;
  std::vector<uint32_t> frame_slots_;  // a hash table of indexes into frames_
  std::vector<Level> previous_stack_;  // outermost first
};

}  // namespace jitagent::jvmti
