// Unpacks what `perf record -z` writes: one zstd stream, cut into chunks at any byte.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "tools/base/byte_reader.h"

struct ZSTD_DCtx_s;

namespace jitagent::perf_data {

// A stream may unpack to kFreeUnpackedSize plus kMaxCompressionRatio times its own size. Stack
// copies of an idle loop, the most repetitive that perf records, shrink about a thousandfold.
inline constexpr uint64_t kMaxCompressionRatio = 10'000;
inline constexpr uint64_t kFreeUnpackedSize = uint64_t{16} << 20;

class Decompressor {
 public:
  // Takes whole records from the front of the bytes, and returns how many bytes they fill.
  using Consumer = std::function<size_t(Bytes)>;

  Decompressor();

  // Throws an Error for a corrupt stream. Memory use does not depend on the unpacked size.
  void unpack(ByteReader chunk, const Consumer& consume);

  bool ends_inside_record() const { return filled_ != 0; }

 private:
  std::unique_ptr<ZSTD_DCtx_s, size_t (*)(ZSTD_DCtx_s*)> stream_;
  std::vector<uint8_t> buffer_;
  size_t filled_ = 0;
  uint64_t allowance_ = kFreeUnpackedSize;
};

}  // namespace jitagent::perf_data
