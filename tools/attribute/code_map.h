// Finds generated code by address and time.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "tools/attribute/address_history.h"

namespace jitagent::attribute {

// How long before its load event code may have run. The JVM sends that event from another thread,
// which a busy machine can hold up for hundreds of milliseconds.
inline constexpr uint64_t kLateLoadWindowNs = 1'000'000'000;

// One compiled body at one address. Times are the recording's.
struct Residence {
  uint64_t begin = 0;
  uint64_t end = 0;
  uint64_t load_ns = 0;
  uint64_t unload_ns = kNever;
  uint32_t function = 0;  // the caller's own number for it
  bool nests = false;     // a stub: it may lie inside another such body, and both live on

  // Set by the map: when a later body first overlapped it.
  uint64_t overwritten_ns = kNever;

  uint64_t end_of_life_ns() const { return std::min(unload_ns, overwritten_ns); }
};

struct CodeMatch {
  // From the least useful answer to the most.
  enum class Kind : uint8_t {
    kNone,
    kAmbiguous,  // the times are too coarse to tell two owners apart
    kUntrusted,  // the body's, unless the address changed hands unrecorded
    kTorn,       // likewise, but its writer was at work: the records were only cut off
    kLate,       // the body was announced shortly afterwards
    kLive,
  };

  Kind kind = Kind::kNone;
  const Residence* body = nullptr;  // null for kNone and kAmbiguous
};

class CodeMap {
 public:
  struct Limits {
    // A load or an unload happened up to this long after its time. kNever: times mean nothing.
    uint64_t uncertainty_ns = 0;
    uint64_t trusted_until_ns = kNever;
    uint64_t torn_ns = kNever;
  };

  // Of two bodies with equal load times, the later in the list is the newer.
  CodeMap(std::vector<Residence> bodies, Limits limits);

  CodeMatch find_at(uint64_t address, uint64_t time_ns, Validity& validity) const;

  // In the order of loading.
  const std::vector<Residence>& bodies() const { return bodies_; }

  // For each body that ever shared addresses with others: its percentage of the lifetimes of all
  // those, counted up to `end_ns`.
  std::vector<std::optional<uint8_t>> lifetime_shares(uint64_t end_ns) const;

 private:
  void mark_overwritten();
  bool is_loaded(uint32_t index, uint64_t time_ns, Validity& validity) const;
  bool may_be_predecessors(uint32_t index, uint64_t address, uint64_t time_ns,
                           Validity& validity) const;

  std::vector<Residence> bodies_;
  Limits limits_;
  AddressHistory history_;
};

}  // namespace jitagent::attribute
