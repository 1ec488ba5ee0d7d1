#include "tools/symbols/native_image.h"

#include <fmt/core.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cstdlib>

#include "tools/base/files.h"
#include "tools/base/proc.h"

namespace jitagent::symbols {
namespace {

// Overlay file systems put a layer's number in the upper bits.
bool has_inode(const FileDescriptor& fd, uint64_t inode) {
  struct stat status {};
  return fstat(fd.get(), &status) == 0 &&
         static_cast<uint32_t>(status.st_ino) == static_cast<uint32_t>(inode);
}

uint64_t to_ns(const timespec& time) {
  return time.tv_sec * uint64_t{1'000'000'000} + time.tv_nsec;
}

bool was_written_after(const FileDescriptor& fd, uint64_t unix_ns) {
  struct stat status {};
  return unix_ns != 0 && fstat(fd.get(), &status) == 0 && to_ns(status.st_mtim) > unix_ns;
}

}  // namespace

// The file is not kept open: a system-wide recording has thousands.
NativeImage::NativeImage(FileIdentity identity, const SearchOptions& options)
    : identity_(std::move(identity)), options_(options) {
  if (identity_.rewritten || is_build_id_of_another_file()) identity_.build_id.clear();
  const std::unique_ptr<ElfFile> file = find_file();
  if (!file) return;
  state_ = State::kFound;
  identity_.build_id = file->build_id();
  segments_ = file->segments();
  symbols_ =
      options.cache != nullptr ? options.cache->symbols_of(*file) : SymbolCache().symbols_of(*file);
}

// Once a container has gone, perf takes the id of the host's file of the same path. That shows when
// the host's file was there at the time, but with another inode than the mapped one.
bool NativeImage::is_build_id_of_another_file() const {
  if (!identity_.build_id_from_path || identity_.inode == 0) return false;
  FileDescriptor fd = open_regular_file(identity_.path);
  struct stat status {};
  if (!fd || has_inode(fd, identity_.inode) || fstat(fd.get(), &status) != 0) return false;
  if (to_ns(status.st_ctim) >= options_.ended_here_unix_ns) return false;
  const std::unique_ptr<ElfFile> file = ElfFile::open(std::move(fd), identity_.path, {});
  return file && same_build_id(file->build_id(), identity_.build_id);
}

const ElfFile* NativeImage::elf() {
  if (!reopened_) reopened_ = state_ == State::kFound ? find_file() : nullptr;
  return reopened_->get();
}

Bytes NativeImage::code_of(const Symbol& symbol) {
  const std::string_view file = as_text(elf() != nullptr ? elf()->bytes() : Bytes());
  for (const Segment& segment : segments_) {
    if (symbol.address - segment.elf_addr >= segment.file_size) continue;
    const uint64_t offset = segment.file_offset + (symbol.address - segment.elf_addr);
    if (offset < file.size()) return as_bytes(file.substr(offset, symbol.size));
  }
  return {};
}

std::optional<uint64_t> NativeImage::elf_addr_of(uint64_t file_offset) const {
  for (const Segment& segment : segments_) {
    if (file_offset - segment.file_offset < segment.file_size) {
      return segment.elf_addr + (file_offset - segment.file_offset);
    }
  }
  return std::nullopt;
}

std::unique_ptr<ElfFile> NativeImage::find_file() {
  const bool vdso = identity_.path == "[vdso]";
  std::unique_ptr<ElfFile> file;
  const auto try_path = [&](const std::string& path, bool trusted = false) {
    if (!file) file = open_if_same(open_regular_file(path), trusted);
  };
  if (!options_.symfs.empty()) {
    // The user vouches for a copy. In a live process's root the file may have been replaced.
    const bool trusted =
        !options_.symfs.starts_with("/proc/") || !maps_deleted_file(identity_.pid, identity_.path);
    try_path(options_.symfs + (vdso ? "/" : "") + identity_.path, trusted);
  }
  if (!vdso) {
    try_path(identity_.path);
    try_path(fmt::format("/proc/{}/root{}", identity_.pid, identity_.path));
    // A process that still runs holds the file, even if that was deleted or replaced.
    if (!file) {
      for (const std::string& path : held_files(identity_.pid, identity_.path)) try_path(path);
    }
  } else if (!file && (options_.same_kernel || !identity_.build_id.empty())) {
    file = open_if_same(copy_own_vdso(), /*trusted=*/true);
  }
  if (!identity_.build_id.empty()) {
    try_path(path_by_build_id(perf_cache_directory(), identity_.build_id) +
             (vdso ? "/vdso" : "/elf"));
  }
  return file;
}

// The build id decides. Without one, only the inode and the time of writing tell the recorded
// file from an upgraded one, or the container's from the host's.
std::unique_ptr<ElfFile> NativeImage::open_if_same(FileDescriptor fd, bool trusted) {
  if (!fd) return nullptr;
  const bool untouched = !identity_.rewritten &&
                         (identity_.inode == 0 || has_inode(fd, identity_.inode)) &&
                         !was_written_after(fd, options_.ended_here_unix_ns);
  std::vector<std::string> roots = {""};
  if (!options_.symfs.empty()) roots.insert(roots.begin(), options_.symfs);
  std::unique_ptr<ElfFile> file = ElfFile::open(std::move(fd), identity_.path, std::move(roots));
  if (!file) {
    // .NET maps its precompiled code from PE files.
    if (state_ == State::kMissing) {
      state_ = identity_.build_id.empty() ? State::kNotElf : State::kDiffers;
    }
    return nullptr;
  }
  if (identity_.build_id.empty() ? trusted || untouched
                                 : same_build_id(file->build_id(), identity_.build_id)) {
    return file;
  }
  if (state_ == State::kMissing) state_ = State::kDiffers;
  return nullptr;
}

bool was_written_between(const std::string& path, uint64_t from_unix_ns, uint64_t to_unix_ns) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && to_ns(status.st_mtim) > from_unix_ns &&
         to_ns(status.st_mtim) <= to_unix_ns;
}

FileDescriptor copy_own_vdso() {
  const auto* header = reinterpret_cast<const ElfW(Ehdr)*>(getauxval(AT_SYSINFO_EHDR));
  if (header == nullptr) return FileDescriptor();
  const auto size = static_cast<ssize_t>(header->e_shoff + header->e_shnum * header->e_shentsize);
  FileDescriptor fd(memfd_create("vdso", MFD_CLOEXEC));
  return fd && write(fd.get(), header, size) == size ? std::move(fd) : FileDescriptor();
}

std::string perf_cache_directory() {
  if (const char* directory = std::getenv("PERF_BUILDID_DIR")) return directory;
  const char* home = std::getenv("HOME");
  return std::string(home != nullptr ? home : "") + "/.debug";
}

}  // namespace jitagent::symbols
