#include "libopagent/vm_blocks.h"

namespace jitagent::opagent::vm_blocks {
namespace {

// The files of one block. A class has few, so the latest ones are enough to search.
class FileList {
 public:
  // From 1 on; 0 for no file.
  uint32_t number(const char* file) {
    if (file == nullptr) return 0;
    constexpr size_t kSearched = 32;
    for (size_t i = files_.size(); i > 0 && i + kSearched > files_.size(); --i) {
      if (files_[i - 1] == file || strcmp(files_[i - 1], file) == 0) return i;
    }
    files_.push_back(file);
    return files_.size();
  }

  bool put(ByteBuffer& out) const {
    out.put_leb128(files_.size());
    for (const char* file : files_) out.put_text(file);
    return !files_.failed();
  }

 private:
  PodVector<const char*> files_;
};

void put_method(ByteBuffer& out, const op_interpreted_method& method, FileList& files) {
  out.put_leb128(method.id);
  out.put_leb128(method.bytecode_vma);
  out.put_leb128(method.bytecode_size);
  out.put_leb128(method.flags);
  out.put_text(method.name);
  out.put_leb128(files.number(method.filename));
  const size_t rows = out.size();
  for (const op_bytecode_line& line : std::span(method.lines, method.line_count)) {
    out.put_leb128(line.offset);
    out.put_leb128(line.line);
    out.put_leb128(files.number(line.filename));
  }
  char length[kLongestLeb128];
  out.insert_bytes(rows, {length, write_leb128(length, out.size() - rows)});
}

}  // namespace

void put_vm(ByteBuffer& out, const op_vm& vm, uint64_t complete_since) {
  out.put_leb128(vm.kind);
  out.put_leb128(complete_since);
  out.put_text(vm.name != nullptr ? vm.name : "");
  out.put_text(vm.version != nullptr ? vm.version : "");
}

void put_interpreter(ByteBuffer& out, const op_interpreter& interpreter) {
  out.put_leb128(-int64_t{interpreter.method_slot});
  out.put_leb128(-int64_t{interpreter.position_slot});
  out.put_leb128(interpreter.method_register);
  out.put_leb128(interpreter.position_register);
  out.put_leb128(interpreter.return_barrier);
  out.put_leb128(interpreter.continuation_entry_size);
  out.put_leb128(interpreter.range_count);
  for (const op_interpreter_range& range : std::span(interpreter.ranges, interpreter.range_count)) {
    out.put_leb128(range.vma);
    out.put_leb128(range.code_size);
    out.put_leb128(range.role);
  }
}

bool put_methods(ByteBuffer& out, std::span<const op_interpreted_method> methods) {
  FileList files;
  const size_t start = out.size();
  out.put_leb128(methods.size());
  for (const op_interpreted_method& method : methods) put_method(out, method, files);
  ByteBuffer file_table;
  if (!files.put(file_table) || file_table.failed()) return false;
  out.insert_bytes(start, file_table.view());
  return true;
}

void put_thread_name(ByteBuffer& out, uint32_t tid, const char* name) {
  out.put_leb128(tid);
  out.put_text(name);
}

}  // namespace jitagent::opagent::vm_blocks
