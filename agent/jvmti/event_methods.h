// The methods that one load event names, with their lines. Redefinition keeps a method's id but
// changes its lines, and JVMTI has no cheap word of it, so each event reads them anew.
#pragma once

#include <jvmti.h>

#include <cstdint>
#include <memory_resource>
#include <span>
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
  EventMethods(jvmtiEnv* jvmti, bool with_lines, size_t expected_count,
               std::pmr::memory_resource* memory);

  uint32_t index_of(jmethodID id) {
    const uint32_t index = ids_.number(id);
    if (index == tables_.size()) read_lines(id);
    return index;
  }

  // A negative bytecode index is the method's entry.
  LineSpan line_at(uint32_t index, jint bytecode_index) const;

  // Once, at the end: all methods by index. Empty if the JVM does not name the first.
  std::span<const op_method> with_names(MethodNames& names);

 private:
  struct Line {
    jint start;  // a bytecode index
    uint32_t number;
  };
  struct Table {
    uint32_t first;  // in lines_
    uint32_t count;
    uint64_t hash;
  };
  struct IdTraits {
    static uint64_t key(jmethodID id) { return reinterpret_cast<uintptr_t>(id); }
    static bool same(jmethodID a, jmethodID b) { return a == b; }
  };

  void read_lines(jmethodID id);

  jvmtiEnv* jvmti_;
  bool with_lines_;
  Numbering<jmethodID, IdTraits> ids_;
  std::pmr::vector<op_method> methods_;
  std::pmr::vector<Table> tables_;
  std::pmr::vector<Line> lines_;  // each table's by start
};

}  // namespace jitagent::jvmti
