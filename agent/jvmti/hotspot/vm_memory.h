// Reads the JVM's own memory in a way that cannot fault: the kernel copies it through a pipe, and
// fails where a load would crash. process_vm_readv would do too, but sandboxes forbid it, some by
// killing the process.
#pragma once

#include <sys/uio.h>

#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace jitagent::jvmti::hotspot {

// All pages are at least this large, so a read within one such block succeeds or fails as a whole.
inline constexpr uintptr_t kBlockSize = 4096;

inline iovec piece_at(uintptr_t address, size_t size) {
  return {reinterpret_cast<void*>(address), size};
}

template <typename Value>
Value value_at(const char* bytes) {
  Value value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

// For one thread and one event. The pipe is not kept, because the application could close it and
// give its number to a file of its own.
class VmMemory {
 public:
  VmMemory() = default;
  VmMemory(const VmMemory&) = delete;
  VmMemory& operator=(const VmMemory&) = delete;
  ~VmMemory();

  // Copies the pieces one after the other, and changes them. False if any byte is unreadable.
  bool gather(std::span<iovec> pieces, void* to);
  // The same, into `to`, which gets their size.
  bool gather(std::vector<iovec>& pieces, std::vector<char>& to);

  bool read(uintptr_t address, void* to, size_t size) {
    iovec piece = piece_at(address, size);
    return gather({&piece, 1}, to);
  }

  template <typename Value>
  std::optional<Value> read(uintptr_t address) {
    Value value;
    return read(address, &value, sizeof value) ? std::optional(value) : std::nullopt;
  }

  // A short C string; empty if it is unreadable, and cut if it is long.
  std::string read_name(uintptr_t address);

 private:
  int ends_[2] = {-1, -1};
};

}  // namespace jitagent::jvmti::hotspot
