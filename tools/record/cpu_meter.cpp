#include "tools/record/cpu_meter.h"

#include <fmt/core.h>

#include <algorithm>

#include "tools/attribute/unsampled.h"
#include "tools/base/files.h"
#include "tools/base/output_file.h"

namespace jitagent::record {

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
  constexpr uint64_t kExitingFlag = 4;  // PF_EXITING
  const ProcessStat::Fields fields = ProcessStat(pid).read();
  return !fields.is_alive() || (fields.flags & kExitingFlag) != 0;
}

CpuMeter::CpuMeter(const std::vector<pid_t>& pids) {
  for (const pid_t pid : pids)
    processes_.push_back({pid, ProcessStat(pid), descendants_of(pid).empty()});
  start_ = total();
}

CpuMeter::Ticks CpuMeter::ticks_of(const ProcessStat& stat, bool with_ended_children) {
  const ProcessStat::Fields fields = stat.read();
  if (!with_ended_children) return {fields.user_time, fields.system_time};
  return {fields.user_time + fields.children_user_time,
          fields.system_time + fields.children_system_time};
}

void CpuMeter::update() {
  for (Metered& process : processes_) {
    const Ticks now = ticks_of(process.stat, process.counts_children);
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
    for (const pid_t pid : descendants_of(process.pid)) add(ticks_of(ProcessStat(pid), true));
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
