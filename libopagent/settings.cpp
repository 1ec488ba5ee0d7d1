#include "libopagent/settings.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "libopagent/setting_text.h"

namespace jitagent::opagent {
namespace {

constexpr uint64_t kDefaultMaxSize = uint64_t{1} << 30;

// Null when unset or empty, and in a set-uid host, whose caller must not choose where it writes.
const char* variable(const char* name) {
  const char* value = secure_getenv(name);
  return value != nullptr && *value != '\0' ? value : nullptr;
}

// Absolute, because the host may change directory before a forked child opens its own dump.
int copy_absolute(const char* directory, char (&to)[PATH_MAX]) {
  static char current[PATH_MAX];  // under the ProcessLock
  current[0] = '\0';
  const bool relative = directory[0] != '/';
  if (relative && getcwd(current, sizeof current) == nullptr) return errno;
  const int length = snprintf(to, sizeof to, "%s%s%s", current, relative ? "/" : "", directory);
  return length < PATH_MAX ? 0 : ENAMETOOLONG;
}

DumpClock::Kind clock_for(op_format format) {
  if (format == OP_FORMAT_OPROFILE) return DumpClock::Kind::kWallSeconds;
  const char* wanted = variable("JITDUMP_USE_ARCH_TIMESTAMP");
  const bool counter = DumpClock::kHasCpuCounter && wanted && setting_text::trim(wanted) != "0";
  return counter ? DumpClock::Kind::kCpuCounter : DumpClock::Kind::kMonotonic;
}

}  // namespace

int resolve_settings(const op_agent_options& options, Settings& settings) {
  if (options.format > OP_FORMAT_OPROFILE || (options.flags & ~uint64_t{OP_NOT_FOR_PERF}) != 0)
    return EINVAL;
  std::optional<op_format> format = static_cast<op_format>(options.format);
  if (options.format == OP_FORMAT_DEFAULT) {
    const char* text = variable("OPAGENT_FORMAT");
    format = text != nullptr ? setting_text::parse_format(text) : OP_FORMAT_PERF;
  }

  std::optional<uint64_t> max_size = options.max_size;
  if (options.max_size == 0) {
    const char* text = variable("OPAGENT_MAX_SIZE");
    max_size = text != nullptr ? setting_text::parse_size_cap(text) : kDefaultMaxSize;
  }
  if (!format || !max_size || *max_size < setting_text::kSmallestCap) return EINVAL;

  settings.format = *format;
  settings.max_size = *max_size;
  settings.clock = clock_for(*format);
  settings.for_perf = *format != OP_FORMAT_PERF || (options.flags & OP_NOT_FOR_PERF) == 0;
  settings.directory[0] = '\0';
  const bool given = options.directory != nullptr && options.directory[0] != '\0';
  const char* directory = given ? options.directory : variable("JITDUMPDIR");
  return directory != nullptr ? copy_absolute(directory, settings.directory) : 0;
}

}  // namespace jitagent::opagent
