// Finds generated code by address and time.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "tools/jitdump/dump.h"
#include "tools/process/address_history.h"

namespace jitagent::jit_code {

using process::kNever;
using process::Validity;

// The stay of one compiled body at one address. Times are the recording's.
struct Residence {
  uint64_t begin = 0;
  uint64_t end = 0;
  uint64_t load_ns = 0;
  uint64_t unload_ns = kNever;
  uint32_t body = 0;  // the caller's own number for it
  jitdump::CodeKind kind = jitdump::CodeKind::kCompiled;

  // Set by the map: when a later body first overlapped it.
  uint64_t overwritten_ns = kNever;

  // A stub may lie inside another, and both live on.
  bool nests() const { return kind != jitdump::CodeKind::kCompiled; }
  uint64_t end_of_life_ns() const { return std::min(unload_ns, overwritten_ns); }
};

struct CodeMatch {
  // From the least useful answer to the most.
  enum class Kind : uint8_t {
    kNone,
    kAmbiguous,  // the times are too coarse to tell two owners apart
    kUntrusted,  // the dump was closed or lost records, so the address may have changed hands
    kTorn,       // the same doubt, but only because the dump's last records are cut off
    kLate,       // the body was announced shortly afterwards
    kLive,
  };

  Kind kind = Kind::kNone;
  const Residence* residence = nullptr;  // null for kNone and kAmbiguous
};

class CodeMap {
 public:
  struct Limits {
    // A load or an unload happened up to this long after its time. kNever: times mean nothing.
    uint64_t uncertainty_ns = 0;
    uint64_t trusted_until_ns = kNever;
    uint64_t torn_ns = kNever;  // from when on records are missing behind a tear
    // What ran before the dump began is unknown: a later load proves nothing about that time.
    uint64_t began_ns = 0;
    uint64_t late_load_window_ns = 0;  // how long before its load code may have run
  };

  // Of two bodies with equal load times, the later in the list is the newer.
  CodeMap(std::vector<Residence> residences, Limits limits);

  CodeMatch find_at(uint64_t address, uint64_t time_ns, Validity& validity) const;

  // In the order of loading.
  const std::vector<Residence>& residences() const { return residences_; }
  const Limits& limits() const { return limits_; }

  // For each body that ever shared addresses with others: its percentage of the lifetimes of all
  // those, counted up to `end_ns`.
  std::vector<std::optional<uint8_t>> lifetime_shares(uint64_t end_ns) const;

 private:
  void mark_overwritten();
  bool is_loaded(uint32_t index, uint64_t time_ns, Validity& validity) const;
  bool may_be_predecessors(uint32_t index, uint64_t address, uint64_t time_ns,
                           Validity& validity) const;

  std::vector<Residence> residences_;
  Limits limits_;
  process::AddressHistory history_;
};

}  // namespace jitagent::jit_code
