// The formats of the files in /proc.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/base/file_descriptor.h"

namespace jitagent {

// The number in /proc/sys/kernel/NAME.
std::optional<int64_t> kernel_setting(const std::string& name);

// The value of a "Name:\tvalue" line, as in /proc/PID/status.
std::string status_field(std::string_view status, std::string_view name);
// Whether a bit is set in a hexadecimal mask from there.
bool mask_has_bit(std::string_view mask, unsigned bit);

// /proc/PID/stat, held open: asking again is cheap, and never describes a later owner of the pid.
class ProcessStat {
 public:
  // Times are in clock ticks. Children count once they have ended and were waited for.
  struct Fields {
    char state = 'X';  // also once it has gone
    uint64_t flags = 0;
    int64_t user_time = 0;
    int64_t system_time = 0;
    int64_t children_user_time = 0;
    int64_t children_system_time = 0;

    bool is_alive() const { return state != 'Z' && state != 'X'; }
  };

  explicit ProcessStat(int32_t pid);
  Fields read() const;

 private:
  FileDescriptor file_;
};

// A line of /proc/PID/maps.
struct MapsEntry {
  uint64_t begin = 0;
  uint64_t end = 0;
  std::string permissions;  // "r-xp"
  uint64_t file_offset = 0;
  uint32_t device_major = 0;
  uint32_t device_minor = 0;
  uint64_t inode = 0;
  std::string path;  // without " (deleted)"; empty for anonymous memory, or a name like [stack]
  bool is_deleted = false;

  bool is_executable() const { return permissions[2] == 'x'; }
  // The name of this mapping in /proc/PID/map_files.
  std::string range() const;
};
std::vector<MapsEntry> parse_maps(std::string_view text);

// The links in /proc to a file that the process maps or holds open under this path. They lead to it
// even after it was deleted or replaced. Only root may follow those of a mapping.
std::vector<std::string> held_files(int32_t pid, std::string_view path);

// Whether the process maps a file of this path that has since been deleted or replaced.
bool maps_deleted_file(int32_t pid, std::string_view path);

}  // namespace jitagent
