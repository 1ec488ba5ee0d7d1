// Builds perf.data's records and sections, in this machine's byte order.
#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace jitagent::sampler {

// In a piece, the kernel's event has this id. Added events follow it.
inline constexpr uint64_t kFirstEventId = 1;

// What ends every record but a sample.
struct Trailer {
  int32_t pid = 0;
  int32_t tid = 0;
  uint64_t time_ns = 0;  // 0: it was so before the piece began
  uint64_t id = kFirstEventId;
};

// What follows a sample's header. The call chain's entries come next.
struct SampleStart {
  uint64_t id;
  uint64_t ip;
  int32_t pid;
  int32_t tid;
  uint64_t time_ns;
  uint64_t period;
  uint64_t chain_length;
};

template <typename... Values>
void append(std::string& bytes, const Values&... values) {
  (bytes.append(reinterpret_cast<const char*>(&values), sizeof values), ...);
}

// Ends the text with at least one NUL, at a multiple of eight bytes.
inline void append_padded(std::string& bytes, std::string_view text) {
  bytes.append(text).append(8 - text.size() % 8, '\0');
}

template <typename Value>
Value value_at(std::string_view bytes, size_t offset) {
  Value value{};
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value, offset);
  return value;
}

// Appends a record's header, and fills in its size when the object goes.
class RecordScope {
 public:
  RecordScope(std::string& bytes, uint32_t type, uint16_t misc)
      : bytes_(bytes), start_(bytes.size()) {
    append(bytes, perf_event_header{type, misc, 0});
  }
  RecordScope(const RecordScope&) = delete;
  RecordScope& operator=(const RecordScope&) = delete;
  ~RecordScope() {
    const auto size = static_cast<uint16_t>(bytes_.size() - start_);
    std::memcpy(&bytes_[start_ + offsetof(perf_event_header, size)], &size, sizeof size);
  }

 private:
  std::string& bytes_;
  size_t start_;
};

}  // namespace jitagent::sampler
