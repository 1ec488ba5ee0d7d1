// The buffer through which the kernel hands over one CPU's records.
#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tools/base/file_descriptor.h"

namespace jitagent::sampler {

class Ring {
 public:
  // `size` is a power of two. Null when that much memory may not be locked; otherwise an Error.
  static std::unique_ptr<Ring> map(int cpu, size_t size, size_t spare_size);
  Ring(const Ring&) = delete;
  Ring& operator=(const Ring&) = delete;
  ~Ring();

  int cpu() const { return cpu_; }
  // For events to send their records to. It is readable when only the spare size is left, but not
  // before the ring is a quarter full.
  int fd() const { return owner_.get(); }

  // Visits the records that have come since the last call, and frees their room.
  void read(const std::function<void(std::string_view record)>& visit);

 private:
  Ring(int cpu, FileDescriptor owner, void* mapping, size_t size);

  int cpu_;
  FileDescriptor owner_;
  perf_event_mmap_page* control_;
  std::string_view data_;
  std::string joined_;  // a record that wraps around
};

// One for each CPU that is online. `spare_size` is the room for what comes while the reader wakes
// up, as far as this user may lock that much.
std::vector<std::unique_ptr<Ring>> map_rings(size_t spare_size);

}  // namespace jitagent::sampler
