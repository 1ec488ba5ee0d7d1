// A dump, put on the recording's clock.
#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "tools/attribute/code_map.h"
#include "tools/jitdump/dump.h"
#include "tools/jitdump/source_map.h"
#include "tools/perf_data/metadata.h"

namespace jitagent::attribute {

// Converts a dump's timestamps.
class DumpClock {
 public:
  DumpClock(jitdump::Clock clock, const perf_data::Metadata& metadata);

  // Without a common clock, all code counts as loaded at time 0 and never unloaded.
  bool is_known() const { return known_; }
  uint64_t uncertainty_ns() const;
  uint64_t to_recording_ns(uint64_t timestamp) const;

 private:
  jitdump::Clock clock_;
  const perf_data::Metadata& metadata_;
  bool known_ = false;
};

class JitDump {
 public:
  // `end_ns` is when its process or the recording ended. Of a dump that several processes wrote to,
  // only the loads of one count: of `child_pid`, else of the one that made it.
  JitDump(jitdump::Dump dump, const perf_data::Metadata& metadata, uint64_t end_ns,
          std::optional<uint32_t> child_pid = std::nullopt);

  const jitdump::Dump& dump() const { return dump_; }
  const DumpClock& clock() const { return clock_; }
  const CodeMap& code() const { return code_; }
  uint64_t trusted_until_ns() const { return trusted_until_ns_; }
  // From when on records are missing behind a tear; kNever if none that matter are.
  uint64_t torn_ns() const { return torn_ns_; }
  bool is_shared_with(uint32_t pid) const { return writers_.size() > 1 && writers_.contains(pid); }
  bool has_lines() const { return has_lines_; }

  const jitdump::Body& function_of(const Residence& body) const {
    return dump_.bodies()[body.function];
  }

  jitdump::CodeKind kind_of(const Residence& body);
  const jitdump::SourceMap& source_of(const Residence& body);

  // OProfile's "~n" and "%n", or nothing.
  const std::string& suffix_of(const Residence& body);

 private:
  // Worked out on first use: both need pages of the dump that may have left memory.
  struct Details {
    std::optional<jitdump::CodeKind> kind;
    std::unique_ptr<jitdump::SourceMap> source;
  };

  void make_suffixes();

  jitdump::Dump dump_;
  DumpClock clock_;
  uint64_t end_ns_;
  uint64_t trusted_until_ns_;
  uint64_t torn_ns_;
  std::set<uint32_t> writers_;
  CodeMap code_;
  bool has_lines_;
  std::vector<Details> details_;  // by function
  uint64_t decoded_count_ = 0;
  std::vector<std::string> suffixes_;  // by function
};

}  // namespace jitagent::attribute
