// Where samples come from. Nothing further down the pipeline knows a file format.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tools/base/error.h"
#include "tools/events/description.h"
#include "tools/events/records.h"

namespace jitagent::events {

// Records are in the order of time only within one CPU. An Error from a visitor counts as a
// malformed record.
class Visitor {
 public:
  virtual ~Visitor() = default;
  // If not, a source may leave out the samples' call chains, registers and stack copies.
  virtual bool wants_stacks() const { return true; }
  virtual void on_sample(const Sample&) {}
  virtual void on_mapping(const Mapping&) {}
  virtual void on_comm(const Comm&) {}
  virtual void on_task(const Task&) {}
  virtual void on_progress(uint64_t /*bytes_read*/) {}
};

// What one pass found besides the records that it delivered.
struct PassSummary {
  uint64_t samples = 0;
  uint64_t malformed_samples = 0;
  uint64_t lost_samples = 0;
  std::vector<Error> damage;  // what could not be read; all before it was
};

class Source {
 public:
  virtual ~Source() = default;

  // Visits all records, as often as it is called. Throws an Error when no sample can be read
  // because of the recording's form or of damage.
  virtual PassSummary read(Visitor& visitor) = 0;

  // Complete only after the first read().
  virtual const Description& description() const = 0;
  virtual const std::string& path() const = 0;
  virtual uint64_t size() const = 0;
};

}  // namespace jitagent::events
