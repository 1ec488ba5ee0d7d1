// One ELF file and its separate debug file, through elfutils. Only local files are ever read:
// elfutils' own search, which may ask a debuginfod server, is not used.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tools/base/byte_reader.h"
#include "tools/base/file_descriptor.h"

struct Dwfl;
struct Dwfl_Module;
struct Elf;

namespace jitagent::symbols {

struct Segment {
  uint64_t file_offset = 0;
  uint64_t file_size = 0;
  uint64_t elf_addr = 0;
  bool executable = false;
};

struct SourceLine {
  std::string file;
  uint32_t line = 0;
};

// Addresses are the file's own, as objdump shows them.
class ElfFile {
 public:
  // Null for anything but ELF. Debug files are looked for as if the file were at `original_path`
  // below each of `roots`, where "" is this machine's root.
  static std::unique_ptr<ElfFile> open(FileDescriptor fd, std::string original_path,
                                       std::vector<std::string> roots);
  ElfFile(const ElfFile&) = delete;
  ElfFile& operator=(const ElfFile&) = delete;
  ~ElfFile();

  std::string build_id() const;  // lower-case hex; may be empty
  std::vector<Segment> segments() const;
  // All of the file.
  Bytes bytes() const;
  std::optional<SourceLine> line_at(uint64_t elf_addr) const;

  Dwfl_Module* module() const { return module_; }
  Elf* elf() const;

 private:
  ElfFile(std::string original_path, std::vector<std::string> roots);

  FileDescriptor open_debug_file(const char* link_name, uint32_t link_crc) const;

  std::string original_path_;
  std::vector<std::string> roots_;
  Dwfl* session_ = nullptr;
  Dwfl_Module* module_ = nullptr;
};

// Whether two ids are equal but for the zeros with which old versions of perf pad them.
bool same_build_id(std::string_view a, std::string_view b);

// "DIRECTORY/.build-id/ab/cdef"
std::string path_by_build_id(std::string_view directory, std::string_view build_id);

}  // namespace jitagent::symbols
