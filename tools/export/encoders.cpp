#include "tools/export/encoders.h"

#define ZLIB_CONST
#include <zlib.h>

#include <cassert>
#include <new>
#include <utility>

#include "tools/base/byte_reader.h"

namespace jitagent::exporter {
namespace {

constexpr size_t kBlockSize = size_t{512} * 1024;
constexpr size_t kMaxRunningBlocks = 4;
constexpr int kLevel = 2;
constexpr int kMemoryLevel = 8;
constexpr size_t kFlushMarkSize = 16;

// RFC 1952: deflate, no flags, no time, written on Unix.
constexpr std::string_view kGzipHeader("\x1f\x8b\x08\0\0\0\0\0\0\x03", 10);

constexpr std::string_view kBase64Digits =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

// Raw deflate that ends on a byte boundary, so that one block can follow another.
std::string deflate_block(const std::string& block, bool last) {
  std::string packed(compressBound(block.size()) + kFlushMarkSize, '\0');
  z_stream stream{};
  if (deflateInit2(&stream, kLevel, Z_DEFLATED, -MAX_WBITS, kMemoryLevel, Z_DEFAULT_STRATEGY) !=
      Z_OK) {
    throw std::bad_alloc();
  }
  stream.next_in = as_bytes(block).data();
  stream.avail_in = block.size();
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  deflate(&stream, last ? Z_FINISH : Z_SYNC_FLUSH);
  assert(stream.avail_in == 0 && stream.avail_out > 0);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

void put_little_endian(Sink& out, uint32_t number) {
  for (int shift = 0; shift < 32; shift += 8) out.put(static_cast<char>(number >> shift));
}

}  // namespace

GzipSink::GzipSink(Sink& out) : out_(out) {
  out_.write(kGzipHeader);
}

void GzipSink::consume(std::string_view bytes) {
  crc_ = crc32_z(crc_, as_bytes(bytes).data(), bytes.size());
  block_.append(bytes);
  if (block_.size() >= kBlockSize) start_block(false);
}

void GzipSink::start_block(bool last) {
  if (running_.size() == kMaxRunningBlocks) write_oldest_block();
  // Where no thread can be started the block is compressed later, on this one. The block is shared
  // because a failed start uses up its arguments.
  const auto block = std::make_shared<const std::string>(std::exchange(block_, {}));
  const auto compress = [block, last] { return deflate_block(*block, last); };
  running_.push_back(std::async(std::launch::async | std::launch::deferred, compress));
}

void GzipSink::write_oldest_block() {
  out_.write(running_.front().get());
  running_.pop_front();
}

void GzipSink::finish() {
  flush();
  start_block(true);
  while (!running_.empty()) write_oldest_block();
  put_little_endian(out_, crc_);
  put_little_endian(out_, static_cast<uint32_t>(bytes_written()));
}

void Base64Sink::consume(std::string_view bytes) {
  for (const uint8_t byte : as_bytes(bytes)) {
    bits_ = bits_ << 8 | byte;
    for (bit_count_ += 8; bit_count_ >= 6; bit_count_ -= 6) {
      out_.put(kBase64Digits[bits_ >> (bit_count_ - 6) & 63]);
    }
  }
}

void Base64Sink::finish() {
  flush();
  if (bit_count_ == 0) return;
  out_.put(kBase64Digits[bits_ << (6 - bit_count_) & 63]);
  out_.write(bit_count_ == 2 ? "==" : "=");
}

}  // namespace jitagent::exporter
