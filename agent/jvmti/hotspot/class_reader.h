// Reads a class's methods from HotSpot's own structures. JVMTI could list them too, but gives no
// addresses, and would make a jmethodID for each, which takes JDK 8 seconds for a large program.
#pragma once

#include <jni.h>

#include <span>
#include <string_view>
#include <vector>

#include "agent/jvmti/hotspot/vm_memory.h"
#include "agent/jvmti/hotspot/vm_structs.h"
#include "libopagent.h"

namespace jitagent::jvmti::hotspot {

struct VmMethod {
  uintptr_t address;
  uintptr_t bytecode_address;
  uint32_t bytecode_size;
  bool is_native;
  std::string_view name;  // both in modified UTF-8
  std::string_view descriptor;
  std::string_view line_table;  // encoded, with other bytes after its end; empty: none
};

// A class, and the version of it that is current. Redefinition replaces the array of methods.
struct VmClass {
  uintptr_t klass;
  uintptr_t methods;
};

// For one thread and one event.
class ClassReader {
 public:
  explicit ClassReader(const ClassFields& fields) : fields_(fields) {}

  // `local` is a local reference, and `signature` the class's as JVMTI gives it. Nothing if the
  // memory does not hold that class, as when a collector is just moving the object.
  std::optional<VmClass> find(jclass local, std::string_view signature);

  // Updates each one's `methods`. The classes must be loaded.
  bool refresh(std::span<VmClass> classes);

  // False if they make no sense. Abstract methods are left out.
  bool read_methods(const VmClass& of);
  // Valid until the next call.
  const std::vector<VmMethod>& methods() const { return methods_; }

 private:
  bool has_name(uintptr_t symbol, std::string_view signature);
  bool read_headers(uintptr_t array);
  bool read_tails();
  bool read_names();

  const ClassFields& fields_;
  VmMemory memory_;
  std::optional<uint32_t> klass_offset_;
  std::vector<VmMethod> methods_;
  std::vector<iovec> pieces_;
  std::vector<char> words_;    // of the step in progress
  std::vector<char> headers_;  // each method's ConstMethod
  std::vector<char> tails_;    // the addresses of each one's two names, then the line tables
  std::vector<char> names_;
};

// Appends the rows of a VmMethod's line table. False if it does not end within `table`.
bool decode_line_table(std::string_view table, int jdk_version,
                       std::vector<op_bytecode_line>& rows);

}  // namespace jitagent::jvmti::hotspot
