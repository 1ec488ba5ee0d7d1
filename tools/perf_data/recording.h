// Reads what `perf record` wrote: a file, a pipe's stream or a directory, compressed or not.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tools/base/error.h"
#include "tools/base/input_file.h"
#include "tools/events/source.h"
#include "tools/perf_data/metadata.h"
#include "tools/perf_data/records.h"

namespace jitagent::perf_data {

// Throws an Error for anything that is not a recording.
std::unique_ptr<events::Source> open(const std::string& path);
std::unique_ptr<events::Source> open(InputFile file);

class Recording : public events::Source {
 public:
  // Both throw an Error for anything that is not a recording.
  static Recording open(const std::string& path);
  explicit Recording(InputFile file);

  events::PassSummary read(events::Visitor& visitor) override;
  const events::Description& description() const override { return metadata_; }
  const std::string& path() const override { return parts_.front().file.path(); }
  uint64_t size() const override;

 private:
  class Pass;
  struct Part {
    InputFile file;
    ByteReader records;
  };

  void add_parts_beside(const std::string& header_path);
  void refuse_if_unreadable(const events::PassSummary& summary) const;

  std::vector<Part> parts_;
  Metadata metadata_;
  std::optional<Error> header_damage_;
  bool metadata_complete_ = false;
};

}  // namespace jitagent::perf_data
