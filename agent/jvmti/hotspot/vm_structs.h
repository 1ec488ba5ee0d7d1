// Where HotSpot keeps things, from the tables that it exports for debuggers (gHotSpotVMStructs).
// Numbers are offsets of fields unless they say otherwise. A group is absent if any part of it is.
#pragma once

#include <cstdint>
#include <optional>

namespace jitagent::jvmti::hotspot {

// No field that the agent reads lies further into its structure.
inline constexpr uint32_t kFurthestField = 4000;

struct ClassFields {
  uintptr_t klass_offset_address;  // of the int that says where a java.lang.Class has its Klass
  uint32_t klass_name;
  uint32_t klass_methods;
  uint32_t array_length;
  uint32_t array_data;
  uint32_t method_const;
  uint32_t method_access_flags;
  uint32_t const_size;  // sizeof ConstMethod; the bytecode follows it
  uint32_t const_words;
  uint32_t const_constants;
  uint32_t const_flags;
  uint32_t const_code_size;
  uint32_t const_name_index;
  uint32_t const_signature_index;
  uint32_t has_lines_flag;  // a mask
  uint32_t pool_size;       // sizeof ConstantPool; its slots follow it
  uint32_t symbol_length;
  uint32_t symbol_body;
};

// Both hold a distance from the header.
struct BlobExtentFields {
  uint32_t size;
  uint32_t code_end;
};

struct NmethodFields {
  uint32_t name;
  uint32_t code;  // holds the code's address, or its distance from the header
  bool code_is_address;
  uint32_t comp_level;
  uint32_t entry_bci;
  std::optional<BlobExtentFields> extent = {};  // only where load events give too small a size
};

struct CodeletFields {
  uintptr_t queue_address;  // of the pointer to the interpreter's StubQueue
  uint32_t queue_buffer;
  uint32_t queue_begin;
  uint32_t queue_end;
  uint32_t size;
  uint32_t description;
};

struct ThreadFields {
  uint32_t os_thread;
  uint32_t thread_id;
};

struct VmStructs {
  std::optional<ClassFields> classes;
  std::optional<NmethodFields> nmethods;
  std::optional<CodeletFields> codelets;
  std::optional<ThreadFields> threads;
  std::optional<uint32_t> continuation_entry_size;
};

// `vm_function` is any function of the JVM's library.
VmStructs read_vm_structs(const void* vm_function, int jdk_version);

}  // namespace jitagent::jvmti::hotspot
