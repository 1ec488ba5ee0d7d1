// The methods that one load event names, with their lines. Redefinition keeps a method's id but
// changes its lines, and JVMTI has no cheap word of it, so each event reads them anew.
#pragma once

#include <jvmti.h>

#include <cstdint>
#include <memory_resource>
#include <vector>

#include "agent/jvmti/method_names.h"
#include "agent/jvmti/numbering.h"

namespace jitagent::jvmti {

// Neighbouring bytecode indexes that have one line.
struct LineSpan {
  jint first;
  jint last;
  uint32_t line;  // 0 if unknown
};

class EventMethods {
 public:
  EventMethods(jvmtiEnv* jvmti, MethodNames& names, bool with_lines, size_t expected_count,
               std::pmr::memory_resource* memory);

  // An index into all().
  uint32_t index_of(jmethodID id) {
    const uint32_t index = ids_.number(id);
    if (index == methods_.size()) read_method(id);
    return index;
  }

  const std::pmr::vector<op_method>& all() const { return methods_; }
  bool has_name(uint32_t index) const;

  // A negative bytecode index is the method's entry.
  LineSpan line_at(uint32_t index, jint bytecode_index) const;

 private:
  struct Line {
    jint start;  // a bytecode index
    uint32_t number;
  };
  struct IdTraits {
    static uint64_t key(jmethodID id) { return reinterpret_cast<uintptr_t>(id); }
    static bool same(jmethodID a, jmethodID b) { return a == b; }
  };

  void read_method(jmethodID id);
  uint64_t read_lines(jmethodID id);

  jvmtiEnv* jvmti_;
  MethodNames& names_;
  bool with_lines_;
  Numbering<jmethodID, IdTraits> ids_;
  std::pmr::vector<op_method> methods_;
  // Each method's lines by start, and where they begin; then where the last method's end.
  std::pmr::vector<Line> lines_;
  std::pmr::vector<uint32_t> first_lines_;
};

}  // namespace jitagent::jvmti
