#include "tools/sampler/existing.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <climits>
#include <fstream>

#include "tools/base/files.h"
#include "tools/base/proc.h"
#include "tools/sampler/record_bytes.h"

namespace jitagent::sampler {
namespace {

void describe_thread(pid_t pid, pid_t tid, std::string& records) {
  std::string name = read_text_file(fmt::format("/proc/{}/task/{}/comm", pid, tid)).value_or("");
  if (name.empty()) return;
  name.pop_back();  // the line's end
  const RecordScope record(records, PERF_RECORD_COMM, 0);
  append(records, pid, tid);
  append_padded(records, name);
  append(records, Trailer{pid, tid});
}

void describe_mapping(pid_t pid, const MapsEntry& entry, std::string& records) {
  const auto has = [&](char letter) { return entry.permissions.find(letter) != std::string::npos; };
  const uint32_t protection =
      (has('r') ? PROT_READ : 0) | (has('w') ? PROT_WRITE : 0) | (has('x') ? PROT_EXEC : 0);
  const uint32_t flags = has('s') ? MAP_SHARED : MAP_PRIVATE;
  const uint64_t inode_generation = 0;
  const RecordScope record(records, PERF_RECORD_MMAP2,
                           PERF_RECORD_MISC_USER | (has('x') ? 0 : PERF_RECORD_MISC_MMAP_DATA));
  append(records, pid, pid, entry.begin, entry.end - entry.begin, entry.file_offset,
         entry.device_major, entry.device_minor, entry.inode, inode_generation, protection, flags);
  const std::string path = entry.path + (entry.is_deleted ? " (deleted)" : "");
  append_padded(records, path.empty() ? "//anon" : path.substr(0, PATH_MAX - 1));
  append(records, Trailer{pid, pid});
}

void describe_kernel_part(std::string_view name, uint64_t begin, uint64_t size, uint64_t offset,
                          std::string& records) {
  const RecordScope record(records, PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL);
  append(records, int32_t{-1}, int32_t{0}, begin, size, offset);
  append_padded(records, name);
  append(records, Trailer{});
}

// It is among the first symbols, and the kernel takes long to print them all. 0 when hidden.
uint64_t kernel_text_address() {
  std::ifstream symbols("/proc/kallsyms");
  for (std::string line; std::getline(symbols, line);) {
    if (line.ends_with(" _stext")) return std::strtoull(line.c_str(), nullptr, 16);
  }
  return 0;
}

}  // namespace

void describe_process(pid_t pid, bool data_files, const Substitutes& substitutes,
                      std::string& records) {
  describe_thread(pid, pid, records);
  for (const std::string& name : list_directory(fmt::format("/proc/{}/task", pid))) {
    const auto tid = static_cast<pid_t>(leading_number(name).value_or(pid));
    if (tid != pid) describe_thread(pid, tid, records);
  }
  const std::string maps = read_text_file(fmt::format("/proc/{}/maps", pid)).value_or("");
  for (MapsEntry& entry : parse_maps(maps)) {
    for (const Substitute& other : substitutes) {
      // A chroot's path comes first.
      if (other.pid != pid || !entry.path.ends_with(other.original)) continue;
      entry.path = other.path;
      entry.inode = 0;
      entry.is_deleted = false;
    }
    if (entry.is_executable() || (data_files && entry.path.starts_with('/'))) {
      describe_mapping(pid, entry, records);
    }
  }
}

void describe_kernel(std::string& records) {
  // The mapping is named after a symbol, and has that symbol's address as its offset.
  static const uint64_t text = kernel_text_address();
  uint64_t end = UINT64_MAX;
  std::string modules;
  for (const std::string& line : split(read_text_file("/proc/modules").value_or(""), "\n")) {
    const Strings fields = split(line, " ");  // name, size, users, dependents, state, address
    const uint64_t begin = fields.size() < 6 ? 0 : std::strtoull(fields[5].c_str(), nullptr, 16);
    if (begin == 0) continue;
    describe_kernel_part(fmt::format("[{}]", fields[0]), begin,
                         leading_number(fields[1]).value_or(0), 0, modules);
    if (begin > text) end = std::min(end, begin);
  }
  describe_kernel_part("[kernel.kallsyms]_stext", text, end - text, text, records);
  records += modules;
}

}  // namespace jitagent::sampler
