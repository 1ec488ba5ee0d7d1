// A dump, put on the recording's clock.
#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "tools/events/description.h"
#include "tools/jit_code/code_map.h"
#include "tools/jitdump/dump.h"
#include "tools/jitdump/source_map.h"
#include "tools/runtimes/runtime.h"

namespace jitagent::jit_code {

// Converts a dump's timestamps.
class DumpClock {
 public:
  DumpClock(jitdump::Clock clock, const events::Description& recording);

  // Without a common clock, all code counts as loaded at time 0 and never unloaded.
  bool is_known() const { return known_; }
  uint64_t uncertainty_ns() const;
  uint64_t to_recording_ns(uint64_t timestamp) const;

 private:
  jitdump::Clock clock_;
  const events::Description& recording_;
  bool known_ = false;
};

class TimedDump {
 public:
  // The process that the dump is read for.
  struct Reader {
    const runtimes::Runtime& runtime;  // if generic, the dump itself may tell more
    uint64_t end_ns = 0;               // when the process or the recording ended
    // Of a dump that several processes wrote to, only the loads of one count: those of this
    // child, or else of the process that made the dump.
    std::optional<uint32_t> child_pid{};
  };

  TimedDump(jitdump::Dump dump, const events::Description& recording, const Reader& reader);

  const jitdump::Dump& dump() const { return dump_; }
  const runtimes::Runtime& runtime() const { return runtime_; }
  const DumpClock& clock() const { return clock_; }
  const CodeMap& code() const { return code_; }
  const CodeMap::Limits& limits() const { return code_.limits(); }
  bool is_shared_with(uint32_t pid) const { return writers_.size() > 1 && writers_.contains(pid); }
  bool has_lines() const { return has_lines_; }

  const jitdump::Body& body_of(const Residence& residence) const {
    return dump_.bodies()[residence.body];
  }
  const jitdump::SourceMap& source_of(const Residence& residence);

  // Null if the runtime has none, or if times cannot be compared. Made on first use.
  const runtimes::VmFrames* vm_frames();

  // OProfile's "~n" and "%n", or nothing.
  const std::string& suffix_of(const Residence& residence);

 private:
  std::vector<Residence> find_residences(uint32_t writer) const;
  CodeMap::Limits find_limits() const;
  void make_suffixes();

  jitdump::Dump dump_;
  const runtimes::Runtime& runtime_;
  DumpClock clock_;
  uint64_t end_ns_;
  std::set<uint32_t> writers_;
  CodeMap code_;
  bool has_lines_;
  std::vector<std::unique_ptr<jitdump::SourceMap>> sources_;  // by body; decoded on first use
  std::optional<std::unique_ptr<runtimes::VmFrames>> vm_frames_;
  uint64_t decoded_count_ = 0;
  std::vector<std::string> suffixes_;  // by body
};

}  // namespace jitagent::jit_code
