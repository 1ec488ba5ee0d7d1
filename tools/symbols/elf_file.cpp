#include "tools/symbols/elf_file.h"

#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <zlib.h>

#include <algorithm>

#include "tools/base/files.h"

namespace jitagent::symbols {
namespace {

std::string build_id_of(Elf* elf) {
  const void* bytes = nullptr;
  const ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);
  return size > 0 ? to_hex(Bytes(static_cast<const uint8_t*>(bytes), size)) : "";
}

// A debug file belongs to a binary by its build id or, lacking that, by its checksum.
bool is_debug_file_for(const FileDescriptor& fd, const std::string& build_id, uint32_t link_crc) {
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_begin(fd.get(), ELF_C_READ_MMAP, nullptr),
                                                elf_end);
  if (!elf) return false;
  if (!build_id.empty()) return build_id_of(elf.get()) == build_id;
  size_t size = 0;
  const char* bytes = elf_rawfile(elf.get(), &size);
  return bytes != nullptr && crc32_z(0, reinterpret_cast<const Bytef*>(bytes), size) == link_crc;
}

}  // namespace

ElfFile::ElfFile(std::string original_path, std::vector<std::string> roots)
    : original_path_(std::move(original_path)), roots_(std::move(roots)) {
  static const Dwfl_Callbacks kCallbacks = {
      .find_elf = nullptr,
      .find_debuginfo =
          [](Dwfl_Module* module, void** self, const char*, Dwarf_Addr, const char*,
             const char* link_name, GElf_Word link_crc, char**) {
            // Once it has the DWARF, libdwfl asks for the dwz file, which libdw finds by itself.
            Dwarf_Addr dwarf_bias = 0;
            dwfl_module_info(module, nullptr, nullptr, nullptr, &dwarf_bias, nullptr, nullptr,
                             nullptr);
            if (dwarf_bias != static_cast<Dwarf_Addr>(-1)) return -1;
            return static_cast<ElfFile*>(*self)->open_debug_file(link_name, link_crc).release();
          },
      .section_address = dwfl_offline_section_address,
      .debuginfo_path = nullptr,
  };
  session_ = dwfl_begin(&kCallbacks);
  if (session_ == nullptr) throw std::bad_alloc();
}

ElfFile::~ElfFile() {
  dwfl_end(session_);
}

std::unique_ptr<ElfFile> ElfFile::open(FileDescriptor fd, std::string original_path,
                                       std::vector<std::string> roots) {
  // Files in /proc have no size, and reading some has effects.
  struct stat status {};
  if (fstat(fd.get(), &status) != 0 || status.st_size < SELFMAG) return nullptr;
  // libdwfl would unpack a compressed file, whatever its size.
  char magic[SELFMAG];
  if (pread(fd.get(), magic, SELFMAG, 0) != SELFMAG || std::memcmp(magic, ELFMAG, SELFMAG) != 0) {
    return nullptr;
  }
  std::unique_ptr<ElfFile> file(new ElfFile(std::move(original_path), std::move(roots)));
  const char* name = file->original_path_.c_str();
  file->module_ = dwfl_report_elf(file->session_, name, name, fd.get(), 0, /*add_p_vaddr=*/true);
  if (file->module_ == nullptr) return nullptr;
  fd.release();
  dwfl_report_end(file->session_, nullptr, nullptr);
  void** self = nullptr;
  dwfl_module_info(file->module_, &self, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
  *self = file.get();
  return file->elf() != nullptr ? std::move(file) : nullptr;
}

Elf* ElfFile::elf() const {
  Dwarf_Addr bias = 0;
  return dwfl_module_getelf(module_, &bias);
}

std::string ElfFile::build_id() const {
  return build_id_of(elf());
}

Bytes ElfFile::bytes() const {
  size_t size = 0;
  const char* contents = elf_rawfile(elf(), &size);
  return contents == nullptr ? Bytes() : as_bytes({contents, size});
}

std::vector<Segment> ElfFile::segments() const {
  std::vector<Segment> segments;
  GElf_Phdr header;
  for (int i = 0; gelf_getphdr(elf(), i, &header) != nullptr; ++i) {
    if (header.p_type != PT_LOAD) continue;
    segments.push_back(
        {header.p_offset, header.p_filesz, header.p_vaddr, (header.p_flags & PF_X) != 0});
  }
  return segments;
}

std::optional<SourceLine> ElfFile::line_at(uint64_t elf_addr) const {
  Dwfl_Line* row = dwfl_module_getsrc(module_, elf_addr);
  int line = 0;
  const char* file =
      row != nullptr ? dwfl_lineinfo(row, nullptr, &line, nullptr, nullptr, nullptr) : nullptr;
  if (file == nullptr || line <= 0) return std::nullopt;
  return SourceLine{file, static_cast<uint32_t>(line)};
}

// The places are gdb's.
FileDescriptor ElfFile::open_debug_file(const char* link_name, uint32_t link_crc) const {
  const std::string id = build_id();
  const std::string directory = original_path_.substr(0, original_path_.rfind('/') + 1);
  std::vector<std::string> paths;
  if (!id.empty()) paths.push_back(path_by_build_id("/usr/lib/debug", id) + ".debug");
  if (link_name != nullptr) {
    paths.push_back(directory + link_name);
    paths.push_back(directory + ".debug/" + link_name);
    paths.push_back("/usr/lib/debug" + directory + link_name);
  }
  for (const std::string& root : roots_) {
    for (const std::string& path : paths) {
      if (path == original_path_) continue;
      FileDescriptor fd = open_regular_file(root + path);
      if (fd && is_debug_file_for(fd, id, link_crc)) return fd;
    }
  }
  return FileDescriptor();
}

bool same_build_id(std::string_view a, std::string_view b) {
  // perf also cuts ids that are longer than 20 bytes.
  const auto significant = [](std::string_view id) {
    id = id.substr(0, 40);
    return id.substr(0, id.find_last_not_of('0') + 1);
  };
  return significant(a) == significant(b);
}

std::string path_by_build_id(std::string_view directory, std::string_view build_id) {
  const size_t split = std::min<size_t>(2, build_id.size());
  return fmt::format("{}/.build-id/{}/{}", directory, build_id.substr(0, split),
                     build_id.substr(split));
}

}  // namespace jitagent::symbols
