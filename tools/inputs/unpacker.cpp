#include "tools/inputs/unpacker.h"

#include <algorithm>
#include <new>
#include <utility>

#include "tools/base/error.h"

namespace jitagent::inputs {
namespace {

constexpr size_t kPieceSize = size_t{256} * 1024;
constexpr int kGzipWindow = 16 + MAX_WBITS;

}  // namespace

Unpacker::Unpacker(std::string path, std::string_view bytes)
    : path_(std::move(path)), rest_(bytes), is_packed_(is_gzip(bytes)) {
  if (is_packed_ && inflateInit2(&stream_, kGzipWindow) != Z_OK) throw std::bad_alloc();
}

Unpacker::~Unpacker() {
  if (is_packed_) inflateEnd(&stream_);
}

std::string_view Unpacker::next() {
  if (!is_packed_) return std::exchange(rest_, {});
  buffer_.resize(kPieceSize);
  stream_.next_out = reinterpret_cast<Bytef*>(buffer_.data());
  stream_.avail_out = kPieceSize;
  // Files that were joined with cat have several members.
  while (stream_.avail_out > 0 && (is_inside_member_ || is_gzip(rest_))) {
    const size_t offered = std::min(rest_.size(), kPieceSize);
    stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(rest_.data()));
    stream_.avail_in = static_cast<uInt>(offered);
    const int status = inflate(&stream_, Z_NO_FLUSH);
    rest_.remove_prefix(offered - stream_.avail_in);
    is_inside_member_ = status != Z_STREAM_END;
    if (status == Z_STREAM_END) {
      inflateReset(&stream_);
    } else if (status != Z_OK) {
      throw Error(path_ + (status == Z_BUF_ERROR ? " is cut short" : " is damaged") +
                      ": it cannot be unpacked",
                  "Copy or write it again.");
    }
  }
  return std::string_view(buffer_).substr(0, kPieceSize - stream_.avail_out);
}

}  // namespace jitagent::inputs
