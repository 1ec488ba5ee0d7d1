// Remembers what each address turned out to be, so that it is located once, whether the unwinder
// or the stack builder asks first.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <vector>

#include "tools/attribute/locator.h"
#include "tools/attribute/probing_table.h"
#include "tools/events/call_chain.h"
#include "tools/profile/interner.h"
#include "tools/unwind/frame_pointers.h"

namespace jitagent::attribute {

// Counts from 0 in the order in which sites are found.
enum class SiteId : uint32_t { kNone = UINT32_MAX };

// An address in one process, for as long as the same code is there.
struct alignas(32) Site {
  bool is_generated() const {
    return kind == Location::Kind::kJit || kind == Location::Kind::kPerfMap;
  }
  bool is_empty() const { return id == SiteId::kNone; }
  uint64_t hash() const { return profile::mix(0, address); }

  uint64_t address = 0;
  process::Validity validity;
  SiteId id = SiteId::kNone;
  Location::Kind kind{};
  Problem problem{};
  Doubt doubt{};
  unwind::FramePointer frame_pointer = unwind::FramePointer::kNotAsked;
};

// All that is needed to name a site.
struct NewSite {
  Location location;
  uint64_t address = 0;
  const runtimes::VmFrames* vm_frames = nullptr;
  // Either of these names it instead of its address.
  uint64_t context = 0;
  std::string_view gap{};
};

class Sites {
 public:
  // `machine` is null for an architecture that we do not know.
  Sites(Locator& locator, const unwind::Machine* machine)
      : locator_(locator), frame_pointers_(machine) {}

  // The result lives until the next call.
  Site& at(const process::Process& process, const events::ChainEntry& entry, uint64_t time_ns) {
    const uint64_t address = entry.address;
    Site& site = table_of(process, entry).find(profile::mix(0, address), [&](const Site& other) {
      return other.address == address;
    });
    if (site.is_empty() || !site.validity.contains(time_ns)) replace(site, process, entry, time_ns);
    return site;
  }
  void prefetch(const process::Process& process, const events::ChainEntry& entry) {
    __builtin_prefetch(&table_of(process, entry).first_slot(profile::mix(0, entry.address)));
  }
  unwind::CodeAddress& code_of(const Site& site) { return code_[profile::index_of(site.id)]; }

  unwind::FramePointer frame_pointer_at(Site& site, bool interrupted) {
    if (site.frame_pointer == unwind::FramePointer::kNotAsked) {
      site.frame_pointer = frame_pointers_.at(code_of(site), interrupted);
    }
    return site.frame_pointer;
  }

  // The site of an interpreted method at one place, given an unwound frame's context.
  SiteId in_context(const runtimes::VmFrames& frames, uint64_t context);

  // Hands over the sites that were found since the last call, in the order of their ids.
  void take_new(std::vector<NewSite>& sites);
  // Frees the sites of a process that has no more samples.
  void forget(const process::Process& process);

 private:
  // Calls are far fewer than sampled instructions and are asked for far more often, so they have a
  // table of their own. The kernel, the hypervisor and guests look the same from every process.
  static size_t table_index(const process::Process& process, events::CpuMode mode,
                            bool interrupted) {
    const bool is_user = mode == events::CpuMode::kUser || mode == events::CpuMode::kUnknown ||
                         mode > events::CpuMode::kGuestUser;
    return 2 * (is_user ? kSharedSpaces + process.index : static_cast<size_t>(mode)) + interrupted;
  }
  ProbingTable<Site>& table_of(const process::Process& process, const events::ChainEntry& entry) {
    const size_t index = table_index(process, entry.mode, entry.interrupted);
    if (index >= tables_.size()) tables_.resize(index + 1);
    if (!tables_[index]) tables_[index] = std::make_unique<ProbingTable<Site>>();
    return *tables_[index];
  }
  void replace(Site& site, const process::Process& process, const events::ChainEntry& entry,
               uint64_t time_ns);
  SiteId announce(const NewSite& site, const unwind::CodeAddress& code);

  static constexpr size_t kSharedSpaces = static_cast<size_t>(events::CpuMode::kGuestUser) + 1;

  Locator& locator_;
  unwind::FramePointers frame_pointers_;
  std::vector<std::unique_ptr<ProbingTable<Site>>> tables_;  // each address as last asked for
  std::multimap<std::pair<size_t, uint64_t>, Site> at_other_times_;  // by table and address
  std::deque<unwind::CodeAddress> code_;                             // by id
  std::map<const runtimes::VmFrames*, Location> interpreters_;
  profile::FastMap<std::pair<const void*, uint64_t>, SiteId> by_context_;
  std::vector<NewSite> new_sites_;
};

}  // namespace jitagent::attribute
