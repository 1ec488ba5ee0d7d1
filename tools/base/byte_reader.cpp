#include "tools/base/byte_reader.h"

#include <fmt/core.h>

#include "tools/base/error.h"

namespace jitagent {

uint64_t ByteReader::long_uleb128() {
  uint64_t value = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    const uint8_t byte = u8();
    if (shift == 63 && byte > 1) break;
    value |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
  fail("a number does not fit in 64 bits");
}

int64_t ByteReader::sleb128() {
  uint64_t value = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    const uint8_t byte = u8();
    value |= uint64_t{byte & 0x7fU} << shift;
    if (byte >= 0x80) continue;
    if ((byte & 0x40) != 0 && shift + 7 < 64) value |= ~uint64_t{0} << (shift + 7);
    return static_cast<int64_t>(value);
  }
  fail("a number does not fit in 64 bits");
}

std::string_view ByteReader::c_string() {
  const size_t length = as_text(rest_).find('\0');
  if (length == std::string_view::npos) fail("a name has no end");
  return text(length + 1).substr(0, length);
}

size_t ByteReader::checked_count(uint64_t count, size_t item_size, std::string_view items) const {
  if (count > remaining() / item_size) {
    fail(fmt::format("{} {} do not fit in the remaining {} bytes", count, items, remaining()));
  }
  return count;
}

void ByteReader::fail(std::string_view cause, const std::string& cure) const {
  throw Error::at(path_, file_offset(), cause, cure);
}

void ByteReader::fail_short(uint64_t wanted) const {
  fail(fmt::format("{} bytes are needed, but only {} remain", wanted, remaining()));
}

}  // namespace jitagent
