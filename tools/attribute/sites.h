// Remembers what each address turned out to be, so that it is located and named once, whether the
// unwinder or the stack builder asks first.
#pragma once

#include <array>
#include <deque>
#include <memory>
#include <set>
#include <span>
#include <vector>

#include "tools/attribute/frame_namer.h"
#include "tools/events/call_chain.h"
#include "tools/unwind/code_address.h"

namespace jitagent::attribute {

// An address in one process, for as long as the same code is there.
struct Site {
  bool is_generated() const {
    return kind == Location::Kind::kJit || kind == Location::Kind::kPerfMap;
  }

  unwind::CodeAddress code;  // first, so that Sites::of() can find the rest
  process::Validity validity;
  Site* other_time = nullptr;
  // Its machine frame as the threads of each role show it, and then its inlined frames.
  std::array<profile::FrameId, runtimes::kThreadRoleCount> frame_by_role{};
  uint32_t first_inlined = 0;
  uint16_t inlined_count = 0;
  Location::Kind kind{};
  Problem problem{};
  Doubt doubt{};
  std::array<std::optional<unwind::FramePointer>, 2> frame_pointer{};  // by `interrupted`
};

class Sites {
 public:
  // `machine` is null for an architecture that we do not know.
  Sites(Locator& locator, FrameNamer& namer, const unwind::Machine* machine)
      : locator_(locator), namer_(namer), machine_(machine) {}

  Site& at(const process::Process& process, events::CpuMode mode, uint64_t address,
           uint64_t time_ns) {
    Space& space = space_of(process, mode);
    const auto known = space.newest_by_address.find(address);
    Site* site = known == space.newest_by_address.end() ? nullptr : known->second;
    while (site != nullptr && !site->validity.contains(time_ns)) site = site->other_time;
    return site != nullptr ? *site : add(space, process, mode, address, time_ns);
  }
  static Site& of(unwind::CodeAddress& code) { return reinterpret_cast<Site&>(code); }

  profile::FrameId frame_of(Site& site, profile::ThreadRole role) {
    profile::FrameId& frame = site.frame_by_role[static_cast<size_t>(role)];
    if (frame == profile::FrameId::kNone) frame = namer_.on_thread(site.frame_by_role[0], role);
    return frame;
  }
  std::span<const profile::FrameId> inlined_frames_of(const Site& site) const {
    return std::span(inlined_frames_).subspan(site.first_inlined, site.inlined_count);
  }
  unwind::FramePointer frame_pointer_at(Site& site, bool interrupted) const;

  // The images in which any frame had a problem.
  const std::set<std::pair<Problem, profile::ImageId>>& problems() const { return problems_; }

  // Frees the sites of a process that has no more samples.
  void forget(const process::Process& process);

 private:
  struct Space {
    profile::FastMap<uint64_t, Site*> newest_by_address;
    std::deque<Site> sites;
  };

  // The kernel, the hypervisor and guests look the same from every process.
  Space& space_of(const process::Process& process, events::CpuMode mode) {
    const bool is_user = mode == events::CpuMode::kUser || mode == events::CpuMode::kUnknown ||
                         mode > events::CpuMode::kGuestUser;
    const size_t index = is_user ? kSharedSpaces + process.index : static_cast<size_t>(mode);
    if (index >= spaces_.size()) spaces_.resize(index + 1);
    if (!spaces_[index]) spaces_[index] = std::make_unique<Space>();
    return *spaces_[index];
  }
  Site& add(Space& space, const process::Process& process, events::CpuMode mode, uint64_t address,
            uint64_t time_ns);

  static constexpr size_t kSharedSpaces = static_cast<size_t>(events::CpuMode::kGuestUser) + 1;

  Locator& locator_;
  FrameNamer& namer_;
  const unwind::Machine* machine_;
  std::vector<std::unique_ptr<Space>> spaces_;
  std::vector<profile::FrameId> inlined_frames_;
  std::set<std::pair<Problem, profile::ImageId>> problems_;
};

}  // namespace jitagent::attribute
