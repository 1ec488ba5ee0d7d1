// Finds the very file that a recorded process had mapped, and names addresses in it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tools/symbols/elf_file.h"
#include "tools/symbols/symbol_cache.h"

namespace jitagent::symbols {

// What the recording knows of a file.
struct FileIdentity {
  std::string path;      // or "[vdso]"
  std::string build_id;  // may be empty
  uint64_t inode = 0;    // 0: unknown
  int32_t pid = 0;       // of a process that mapped it; its root is searched while it lives
  // The id is not the kernel's word: perf read it from the path after the recording.
  bool build_id_from_path = false;
  bool rewritten = false;  // after it was mapped, and before perf read that id
};

struct SearchOptions {
  std::string symfs;
  bool same_kernel = false;  // the recording's kernel is the running one, so the vdso is ours
  uint64_t ended_here_unix_ns = 0;  // when the recording ended, if it was made on this machine
  SymbolCache* cache = nullptr;
};

class NativeImage {
 public:
  enum class State : uint8_t { kFound, kMissing, kDiffers, kNotElf };

  NativeImage(FileIdentity identity, const SearchOptions& options);

  State state() const { return state_; }
  const std::string& path() const { return identity_.path; }
  const std::string& build_id() const { return identity_.build_id; }

  // Nothing when the file was not found, or no segment holds the offset.
  std::optional<uint64_t> elf_addr_of(uint64_t file_offset) const;
  uint64_t first_elf_addr() const { return segments_.empty() ? 0 : segments_.front().elf_addr; }

  std::optional<Symbol> find_symbol(uint64_t elf_addr) const {
    return symbols_ ? symbols_->find(elf_addr) : std::nullopt;
  }

  // Opens the file again, for lines or unwinding tables, and keeps it open. May be null.
  const ElfFile* elf();
  // A symbol's machine code, through elf(). May be empty.
  Bytes code_of(const Symbol& symbol);

 private:
  bool is_build_id_of_another_file() const;
  std::unique_ptr<ElfFile> find_file();
  std::unique_ptr<ElfFile> open_if_same(FileDescriptor fd, bool trusted);

  FileIdentity identity_;
  SearchOptions options_;
  State state_ = State::kMissing;
  std::vector<Segment> segments_;
  std::shared_ptr<const SymbolTable> symbols_;
  std::optional<std::unique_ptr<ElfFile>> reopened_;
};

// Whether the file's last change lies after the first time, and no later than the second.
bool was_written_between(const std::string& path, uint64_t from_unix_ns, uint64_t to_unix_ns);

// perf's build-id cache, where `perf record` keeps a copy of each sampled file.
std::string perf_cache_directory();

// The running kernel's vdso, as a file.
FileDescriptor copy_own_vdso();

}  // namespace jitagent::symbols
