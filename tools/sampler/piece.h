// Writes one perf.data file.
#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tools/base/file_descriptor.h"
#include "tools/base/text.h"

namespace jitagent::sampler {

struct NamedEvent {
  std::string name;
  perf_event_attr attributes;
};

// A file that is never finished can still be read, up to its last record. Failures are Errors.
class Piece {
 public:
  // The events get the ids from kFirstEventId on.
  Piece(std::string path, std::vector<NamedEvent> events, Strings command_line);

  // Whole records. After a failure the file holds none of them, and can be finished.
  void write(std::string_view records);
  void finish();

 private:
  void write_header(uint64_t data_size, uint64_t features);
  void write_at(uint64_t file_offset, std::string_view bytes);

  std::string path_;
  std::vector<NamedEvent> events_;
  Strings command_line_;
  FileDescriptor file_;
  uint64_t data_offset_ = 0;
  uint64_t data_end_ = 0;
};

uint64_t monotonic_ns();

}  // namespace jitagent::sampler
