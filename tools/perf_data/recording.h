// Reads what `perf record` wrote: a file, a pipe's stream or a directory, compressed or not.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tools/base/error.h"
#include "tools/base/input_file.h"
#include "tools/perf_data/metadata.h"
#include "tools/perf_data/records.h"

namespace jitagent::perf_data {

// Records arrive in the file's order, which is that of time only within one CPU. An Error from a
// visitor counts as a malformed record.
class Visitor {
 public:
  virtual ~Visitor() = default;
  virtual void on_sample(const Sample&) {}
  virtual void on_mmap(const Mmap&) {}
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

class Recording {
 public:
  // Both throw an Error for anything that is not a recording.
  static Recording open(const std::string& path);
  explicit Recording(InputFile file);

  // Visits all records, as often as it is called. Throws an Error that names the form for a
  // recording whose samples cannot be read, and for one that is damaged before its first sample.
  PassSummary read(Visitor& visitor);

  // Complete only after the first read().
  const Metadata& metadata() const { return metadata_; }
  const std::string& path() const { return parts_.front().file.path(); }
  uint64_t size() const;

 private:
  class Pass;
  struct Part {
    InputFile file;
    ByteReader records;
  };

  void add_parts_beside(const std::string& header_path);
  void refuse_if_unreadable(const PassSummary& summary) const;

  std::vector<Part> parts_;
  Metadata metadata_;
  std::optional<Error> header_damage_;
  bool metadata_complete_ = false;
};

}  // namespace jitagent::perf_data
