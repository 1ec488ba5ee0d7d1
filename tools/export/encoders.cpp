#include "tools/export/encoders.h"

#define ZLIB_CONST
#include <zlib.h>

#include <cassert>
#include <new>
#include <utility>

#include "tools/base/byte_reader.h"
#include "tools/base/parallel.h"

namespace jitagent::exporter {
namespace {

constexpr size_t kBlockSize = size_t{256} * 1024;
constexpr int kLevel = 1;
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
  block_.append(bytes);
  if (block_.size() >= kBlockSize) start_block(false);
}

void GzipSink::start_block(bool last) {
  // Twice as many as can run, so that no CPU idles while the oldest is awaited.
  if (running_.size() >= 2 * worker_count()) write_oldest_block();
  running_.push_back(in_background([block = std::exchange(block_, {}), last] {
    return Packed{deflate_block(block, last), crc32_z(0, as_bytes(block).data(), block.size()),
                  block.size()};
  }));
  block_.reserve(2 * kBlockSize);
}

void GzipSink::write_oldest_block() {
  const Packed packed = running_.front().get();
  running_.pop_front();
  crc_ = crc32_combine(crc_, packed.crc, static_cast<z_off_t>(packed.unpacked_size));
  out_.write(packed.bytes);
}

void GzipSink::finish() {
  flush();
  start_block(true);
  while (!running_.empty()) write_oldest_block();
  put_little_endian(out_, crc_);
  put_little_endian(out_, static_cast<uint32_t>(bytes_written()));
}

void Base64Sink::consume(std::string_view bytes) {
  held_.append(bytes);
  const size_t groups = held_.size() / 3;
  std::string text(4 * groups, '\0');
  const uint8_t* from = as_bytes(held_).data();
  for (char* to = text.data(); to != text.data() + text.size(); from += 3) {
    const uint32_t bits = from[0] << 16 | from[1] << 8 | from[2];
    for (int shift = 18; shift >= 0; shift -= 6) *to++ = kBase64Digits[bits >> shift & 63];
  }
  text.replace(text.size() - padding_, padding_, padding_, '=');
  out_.write(text);
  held_.erase(0, 3 * groups);
}

void Base64Sink::finish() {
  flush();
  padding_ = (3 - held_.size()) % 3;
  consume(std::string(padding_, '\0'));
}

}  // namespace jitagent::exporter
