#include "agent/jvmti/hotspot/vm_memory.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

namespace jitagent::jvmti::hotspot {

VmMemory::~VmMemory() {
  for (const int end : ends_) {
    if (end >= 0) close(end);
  }
}

bool VmMemory::gather(std::span<iovec> pieces, void* to) {
  if (ends_[0] < 0 && pipe2(ends_, O_CLOEXEC | O_NONBLOCK) != 0) return false;
  auto* out = static_cast<char*>(to);
  for (size_t copied = 0;;) {
    while (!pieces.empty() && copied >= pieces[0].iov_len) {
      copied -= pieces[0].iov_len;
      pieces = pieces.subspan(1);
    }
    if (pieces.empty()) return true;
    pieces[0] = piece_at(reinterpret_cast<uintptr_t>(pieces[0].iov_base) + copied,
                         pieces[0].iov_len - copied);
    // Not through libc, where a sanitizer would object to the very addresses that this is for.
    // A full pipe or a fault shortens the write; after a fault the next one fails.
    const long written = syscall(SYS_writev, long{ends_[1]}, pieces.data(),
                                 std::min<size_t>(pieces.size(), IOV_MAX));
    if (written <= 0 || ::read(ends_[0], out, written) != written) return false;
    out += written;
    copied = written;
  }
}

bool VmMemory::gather(std::vector<iovec>& pieces, std::vector<char>& to) {
  constexpr size_t kLargest = size_t{64} << 20;  // more means that the sizes were misread
  size_t size = 0;
  for (const iovec& piece : pieces) size += std::min(piece.iov_len, kLargest);
  if (size >= kLargest) return false;
  to.resize(size);
  return gather(std::span(pieces), to.data());
}

std::string VmMemory::read_name(uintptr_t address) {
  char text[96] = "";
  const size_t in_block = std::min<size_t>(sizeof text, kBlockSize - address % kBlockSize);
  if (!read(address, text, in_block)) return {};
  if (strnlen(text, in_block) == in_block &&
      !read(address + in_block, text + in_block, sizeof text - in_block)) {
    return {};
  }
  return {text, strnlen(text, sizeof text)};
}

}  // namespace jitagent::jvmti::hotspot
