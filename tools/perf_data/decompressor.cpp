#include "tools/perf_data/decompressor.h"

#include <fmt/core.h>
#include <zstd.h>

#include <new>

namespace jitagent::perf_data {

// Four of the largest records.
constexpr size_t kBufferSize = size_t{256} * 1024;

Decompressor::Decompressor() : stream_(ZSTD_createDCtx(), ZSTD_freeDCtx), buffer_(kBufferSize) {
  if (!stream_) throw std::bad_alloc();
}

void Decompressor::unpack(ByteReader chunk, const Consumer& consume) {
  allowance_ += kMaxCompressionRatio * chunk.remaining();
  ZSTD_inBuffer input{chunk.rest().data(), chunk.remaining(), 0};
  for (bool more = true; more;) {
    ZSTD_outBuffer output{buffer_.data(), buffer_.size(), filled_};
    const size_t result = ZSTD_decompressStream(stream_.get(), &output, &input);
    if (ZSTD_isError(result) != 0) {
      chunk.fail(fmt::format("cannot unpack compressed records: {}", ZSTD_getErrorName(result)));
    }
    const size_t unpacked = output.pos - filled_;
    if (unpacked > allowance_) {
      chunk.fail(fmt::format("compressed records unpack to over {} times their size",
                             kMaxCompressionRatio));
    }
    allowance_ -= unpacked;
    const size_t consumed = consume(Bytes(buffer_).first(output.pos));
    filled_ = output.pos - consumed;
    std::memmove(buffer_.data(), buffer_.data() + consumed, filled_);
    more = input.pos < input.size || output.pos == output.size;
  }
}

}  // namespace jitagent::perf_data
