// A file's content piece by piece, unpacked if it is gzipped.
#pragma once

#include <zlib.h>

#include <string>
#include <string_view>

namespace jitagent::inputs {

inline bool is_gzip(std::string_view start) {
  return start.starts_with("\x1f\x8b");
}

class Unpacker {
 public:
  Unpacker(std::string path, std::string_view bytes);
  Unpacker(const Unpacker&) = delete;
  ~Unpacker();

  // Valid until the next call, and empty at the end. Throws an Error for damaged data.
  std::string_view next();

 private:
  std::string path_;
  std::string_view rest_;
  const bool is_packed_;
  bool is_inside_member_ = false;
  z_stream stream_{};
  std::string buffer_;
};

}  // namespace jitagent::inputs
