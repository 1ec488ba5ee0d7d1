// Admits threads and processes to the profile, with their names, roles and runtimes.
#pragma once

#include <map>
#include <vector>

#include "tools/attribute/locator.h"
#include "tools/attribute/sample_filter.h"
#include "tools/jit_code/thread_names.h"

namespace jitagent::attribute {

class Roster {
 public:
  Roster(profile::Profile& profile, Locator& locator, const LoadOptions& options)
      : profile_(profile), locator_(locator), options_(options) {}

  struct Admission {
    Skip skip = Skip::kNone;
    profile::ThreadId id = profile::ThreadId::kNone;
    const runtimes::Runtime* runtime = nullptr;
  };
  const Admission& admit(const process::Thread& thread) {
    if (thread.index >= admissions_.size()) admissions_.resize(thread.index + 1);
    Admission& admission = admissions_[thread.index];
    if (admission.runtime == nullptr && admission.skip == Skip::kNone) admission = decide(thread);
    return admission;
  }
  bool wants(const process::Process& process) const;

  void count_sample(profile::ThreadId thread, uint64_t time_ns);

  // By the model's index.
  using Processes = std::map<uint32_t, std::pair<const process::Process*, profile::ProcessId>>;
  const Processes& processes() const { return processes_; }

  // Sets the profile's title, and warns of names that matched only as far as the kernel keeps them.
  void finish();

 private:
  Admission decide(const process::Thread& thread);
  profile::ProcessId admit(const process::Process& process);
  bool wants(const process::Thread& thread, const std::string& name, bool is_whole,
             const runtimes::Runtime& runtime);

  profile::Profile& profile_;
  Locator& locator_;
  const LoadOptions& options_;
  std::vector<Admission> admissions_;  // by the model's thread index
  Processes processes_;
  std::map<const process::Process*, jit_code::ThreadNames> whole_names_;
  std::map<std::string, std::string> cut_name_by_pattern_;
};

}  // namespace jitagent::attribute
