// Turns call chains into the profile's stacks. This is where the time goes, so it remembers each
// address's frames, and each thread's last stack, for as long as they are valid.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "tools/profile/call_chain.h"
#include "tools/profile/frame_namer.h"

namespace jitagent::profile {

// What a stack holds, read from its root.
enum class Rooting : uint8_t {
  kNothingKnown,
  kNative,
  kJitBelowNative,
  kJitAlone,  // some native code must have called it, so the chain is broken
};

struct BuiltStack {
  StackId stack = StackId::kNone;
  Rooting rooting = Rooting::kNothingKnown;
  // Of the innermost frame.
  attribute::Problem problem = attribute::Problem::kNone;
  attribute::Doubt doubt = attribute::Doubt::kNone;
  bool looped = false;  // the chain ended in repeats of one stray word, of which one is kept
};

class StackBuilder {
 public:
  StackBuilder(attribute::Locator& locator, FrameNamer& namer, Interner& interner);

  BuiltStack build(const attribute::Thread& thread, ThreadRole role, uint64_t time_ns,
                   std::span<const MachineFrame> innermost_first);

 private:
  enum class SiteId : uint32_t { kNone = UINT32_MAX };

  // An address as the threads of one role in one process see it.
  struct Site {
    uint64_t address = 0;
    uint32_t process = 0;
    perf_data::CpuMode mode{};
    ThreadRole role{};

    attribute::Location::Kind kind{};
    attribute::Problem problem{};
    attribute::Doubt doubt{};
    uint16_t frame_count = 0;  // 0: not yet located
    uint32_t first_frame = 0;  // in site_frames_
    FrameId outer_frame{};     // that frame again, to save most sites a cache miss
    attribute::Validity validity{};
  };
  struct SiteTraits {
    static uint64_t hash(const Site& site) { return mix(site.process, site.address); }
    static bool same(const Site& a, const Site& b) {
      return a.address == b.address && a.process == b.process && a.mode == b.mode &&
             a.role == b.role;
    }
  };

  // The stack from the root up to and including one machine frame.
  struct Level {
    MachineFrame frame;
    attribute::Validity validity;
    BuiltStack built;
  };

  const Site& located_site(const Site& key, const attribute::Process& process, uint64_t time_ns);
  void locate(Site& site, const attribute::Process& process, uint64_t time_ns);

  attribute::Locator& locator_;
  FrameNamer& namer_;
  Interner& interner_;
  Table<SiteId, Site> sites_;
  RowIndex<SiteId, Site, SiteTraits> site_index_{sites_};
  std::vector<FrameId> site_frames_;
  std::vector<std::vector<Level>> last_stacks_;  // by thread
};

}  // namespace jitagent::profile
