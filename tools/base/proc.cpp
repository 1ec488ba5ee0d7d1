#include "tools/base/proc.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <array>
#include <charconv>
#include <cinttypes>
#include <cstdio>
#include <cstring>

#include "tools/base/files.h"

namespace jitagent {

std::optional<int64_t> kernel_setting(const std::string& name) {
  return leading_number(read_text_file("/proc/sys/kernel/" + name).value_or(""));
}

std::string status_field(std::string_view status, std::string_view name) {
  const std::string start = std::string(name) + ":\t";
  for (const std::string& line : split(status, "\n")) {
    if (line.starts_with(start)) return line.substr(start.size());
  }
  return "";
}

bool mask_has_bit(std::string_view mask, unsigned bit) {
  uint64_t bits = 0;
  std::from_chars(mask.data(), mask.data() + mask.size(), bits, 16);
  return ((bits >> bit) & 1) != 0;
}

ProcessStat::ProcessStat(int32_t pid)
    : file_(open(fmt::format("/proc/{}/stat", pid).c_str(), O_RDONLY | O_CLOEXEC)) {}

ProcessStat::Fields ProcessStat::read() const {
  std::array<char, 512> line{};
  // The name may hold any character.
  const char* rest = pread(file_.get(), line.data(), line.size() - 1, 0) > 0
                         ? std::strrchr(line.data(), ')')
                         : nullptr;
  Fields fields;
  const bool is_whole =
      rest != nullptr &&
      std::sscanf(rest,
                  ") %c %*s %*s %*s %*s %*s %" SCNu64 " %*s %*s %*s %*s %" SCNd64 " %" SCNd64
                  " %" SCNd64 " %" SCNd64,
                  &fields.state, &fields.flags, &fields.user_time, &fields.system_time,
                  &fields.children_user_time, &fields.children_system_time) == 6;
  return is_whole ? fields : Fields();
}

std::string MapsEntry::range() const {
  return fmt::format("{:x}-{:x}", begin, end);
}

std::vector<MapsEntry> parse_maps(std::string_view text) {
  constexpr std::string_view kDeleted = " (deleted)";
  std::vector<MapsEntry> entries;
  for (const std::string& line : split(text, "\n")) {
    MapsEntry entry;
    std::array<char, 4> permissions{};
    int path_start = 0;
    if (std::sscanf(line.c_str(), "%" SCNx64 "-%" SCNx64 " %4c %" SCNx64 " %x:%x %" SCNu64 " %n",
                    &entry.begin, &entry.end, permissions.data(), &entry.file_offset,
                    &entry.device_major, &entry.device_minor, &entry.inode, &path_start) != 7) {
      continue;
    }
    entry.permissions.assign(permissions.begin(), permissions.end());
    entry.path = line.substr(path_start);
    entry.is_deleted = entry.path.ends_with(kDeleted);
    if (entry.is_deleted) entry.path.resize(entry.path.size() - kDeleted.size());
    entries.push_back(std::move(entry));
  }
  return entries;
}

std::vector<std::string> held_files(int32_t pid, std::string_view path) {
  const std::string process = fmt::format("/proc/{}/", pid);
  Strings links = {process + "exe"};
  for (const std::string& directory : {process + "fd/", process + "map_files/"}) {
    for (const std::string& name : list_directory(directory)) links.push_back(directory + name);
  }
  const std::string deleted = fmt::format("{} (deleted)", path);
  std::erase_if(links, [&](const std::string& link) {
    const std::string target = link_target(link);
    return target.empty() || (target != path && target != deleted);
  });
  return links;
}

bool maps_deleted_file(int32_t pid, std::string_view path) {
  const std::string maps = read_text_file(fmt::format("/proc/{}/maps", pid)).value_or("");
  return maps.find(fmt::format(" {} (deleted)\n", path)) != std::string::npos;
}

}  // namespace jitagent
