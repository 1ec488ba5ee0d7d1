// Builds dumps byte by byte, in either byte order, and without the project's own encoders.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tools/jitdump/dump.h"

namespace jitagent::test {

inline std::string leb128(const std::vector<uint64_t>& numbers) {
  std::string bytes;
  for (uint64_t number : numbers) {
    for (; number >= 0x80; number >>= 7) bytes += static_cast<char>(number | 0x80);
    bytes += static_cast<char>(number);
  }
  return bytes;
}

inline std::string extension_block(uint64_t tag, const std::string& payload) {
  return leb128({tag, payload.size()}) + payload;
}

inline std::string extension_trailer(const std::string& blocks, uint64_t version = 1) {
  return "JITAGENT" + leb128({version}) + blocks;
}

inline jitdump::Dump open_dump(std::string_view bytes) {
  return jitdump::Dump(InputFile::from_bytes("jit-7.dump", as_bytes(bytes)));
}

class DumpBuilder {
 public:
  struct Line {
    uint64_t addr;
    uint32_t line;
    std::string file;
  };
  static constexpr uint32_t kPid = 7;

  explicit DumpBuilder(bool swapped = false) : swapped_(swapped) {}

  std::string u32(uint32_t number) const { return encode(number); }
  std::string u64(uint64_t number) const { return encode(number); }

  DumpBuilder& header(uint64_t flags = 0, uint32_t padding = 0, uint32_t version = 1) {
    return raw(u32(0x4A695444) + u32(version) + u32(40) + u32(62) + u32(padding) + u32(kPid) +
               u64(time_) + u64(flags));
  }

  // The time of the records that follow. Each also takes one tick.
  DumpBuilder& at(uint64_t time) {
    time_ = time;
    return *this;
  }

  DumpBuilder& record(uint32_t id, const std::string& body) {
    return raw(u32(id) + u32(static_cast<uint32_t>(16 + body.size())) + u64(time_++) + body);
  }

  std::string load_fields(uint64_t addr, uint64_t size, uint64_t index) const {
    return u32(kPid) + u32(kPid + 1) + u64(addr) + u64(addr) + u64(size) + u64(index);
  }

  DumpBuilder& load(const std::string& name, uint64_t addr, const std::string& code,
                    uint64_t index) {
    return record(0, load_fields(addr, code.size(), index) + name + '\0' + code);
  }

  DumpBuilder& load(const std::string& name, uint64_t addr, size_t size) {
    return load(name, addr, std::string(size, '\x90'), next_index_++);
  }

  DumpBuilder& move(uint64_t from, uint64_t to, uint64_t size, uint64_t index) {
    return record(1,
                  u32(kPid) + u32(kPid) + u64(to) + u64(from) + u64(to) + u64(size) + u64(index));
  }

  DumpBuilder& lines(uint64_t addr, const std::vector<Line>& lines,
                     const std::string& trailer = "") {
    std::string body = u64(addr) + u64(lines.size());
    for (const Line& line : lines)
      body += u64(line.addr) + u32(line.line) + u32(0) + line.file + '\0';
    return record(2, body + trailer);
  }

  DumpBuilder& extension(uint64_t addr, uint64_t tag, const std::string& payload) {
    return lines(addr, {}, extension_trailer(extension_block(tag, payload)));
  }

  DumpBuilder& close() { return record(3, ""); }

  DumpBuilder& unwinding(const std::string& eh_frame, uint64_t mapped_size = 0) {
    const std::string eh_frame_hdr(20, 'h');
    return record(4, u64(eh_frame.size() + eh_frame_hdr.size()) + u64(eh_frame_hdr.size()) +
                         u64(mapped_size) + eh_frame + eh_frame_hdr);
  }

  DumpBuilder& raw(const std::string& bytes) {
    bytes_ += bytes;
    return *this;
  }

  const std::string& bytes() const { return bytes_; }
  jitdump::Dump open() const { return open_dump(bytes_); }

 private:
  template <typename Number>
  std::string encode(Number number) const {
    const std::string bytes(reinterpret_cast<const char*>(&number), sizeof number);
    return swapped_ ? std::string(bytes.rbegin(), bytes.rend()) : bytes;
  }

  bool swapped_;
  std::string bytes_;
  uint64_t time_ = 1;
  uint64_t next_index_ = 0;
};

}  // namespace jitagent::test
