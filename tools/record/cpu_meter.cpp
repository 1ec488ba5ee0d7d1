#include "tools/record/cpu_meter.h"

#include <fmt/core.h>

#include <algorithm>

#include "tools/attribute/unsampled.h"
#include "tools/base/files.h"
#include "tools/base/output_file.h"

namespace jitagent::record {
namespace {

// Numbered as in proc(5).
enum StatField : uint8_t {
  kStatState = 3,
  kStatFlags = 9,
  kStatUserTime = 14,
  kStatSystemTime = 15,
  kStatChildrenUserTime = 16,
  kStatChildrenSystemTime = 17,
};

// The fields of /proc/PID/stat after the name, which may hold any character.
Strings stat_fields(pid_t pid) {
  const std::string stat = read_text_file(fmt::format("/proc/{}/stat", pid)).value_or("");
  return split(stat.substr(stat.rfind(')') + 1), " ");
}

int64_t number_in(const Strings& fields, StatField field) {
  const size_t index = field - kStatState;
  return index < fields.size() ? leading_number(fields[index]).value_or(0) : 0;
}

}  // namespace

std::vector<pid_t> descendants_of(pid_t pid) {
  std::vector<pid_t> found = {pid};
  for (size_t i = 0; i < found.size(); ++i) {
    const std::string threads = fmt::format("/proc/{}/task", found[i]);
    for (const std::string& tid : list_directory(threads)) {
      const auto children = read_text_file(fmt::format("{}/{}/children", threads, tid));
      for (const std::string& child : split(children.value_or(""), " ")) {
        found.push_back(std::stoi(child));
      }
    }
  }
  return {found.begin() + 1, found.end()};
}

bool is_exiting(pid_t pid) {
  constexpr int64_t kExitingFlag = 4;  // PF_EXITING
  const Strings fields = stat_fields(pid);
  return fields.empty() || (number_in(fields, kStatFlags) & kExitingFlag) != 0;
}

CpuMeter::CpuMeter(const std::vector<pid_t>& pids) {
  for (const pid_t pid : pids) processes_.push_back({pid, descendants_of(pid).empty()});
  start_ = total();
}

CpuMeter::Ticks CpuMeter::ticks_of(pid_t pid, bool with_ended_children) {
  const Strings fields = stat_fields(pid);
  Ticks ticks{number_in(fields, kStatUserTime), number_in(fields, kStatSystemTime)};
  if (with_ended_children) {
    ticks.user += number_in(fields, kStatChildrenUserTime);
    ticks.system += number_in(fields, kStatChildrenSystemTime);
  }
  return ticks;
}

void CpuMeter::update() {
  for (Metered& process : processes_) {
    const Ticks now = ticks_of(process.pid, process.counts_children);
    process.last = {std::max(process.last.user, now.user),
                    std::max(process.last.system, now.system)};
  }
}

CpuMeter::Ticks CpuMeter::total() {
  update();
  Ticks sum;
  const auto add = [&](const Ticks& ticks) {
    sum = {sum.user + ticks.user, sum.system + ticks.system};
  };
  for (const Metered& process : processes_) {
    add(process.last);
    if (!process.counts_children) continue;
    for (const pid_t pid : descendants_of(process.pid)) add(ticks_of(pid, true));
  }
  return sum;
}

void CpuMeter::write_beside(const std::string& recording) {
  const Ticks now = total();
  const auto to_ns = [](int64_t ticks) {
    return std::max<int64_t>(ticks, 0) * (1'000'000'000 / sysconf(_SC_CLK_TCK));
  };
  OutputFile file(attribute::cpu_time_path(recording));
  file.print("user_ns:\t{}\nsystem_ns:\t{}\n", to_ns(now.user - start_.user),
             to_ns(now.system - start_.system));
  start_ = now;
  file.commit();
}

}  // namespace jitagent::record
