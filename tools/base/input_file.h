// A whole input file as one range of bytes.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "tools/base/byte_reader.h"

namespace jitagent {

// The bytes and the path stay where they are when the object moves. A file that grows is seen as it
// was when it was opened. All failures are Errors.
class InputFile {
 public:
  // Is shown the first bytes of a pipe, and throws to refuse what might be endless nonsense.
  using StartCheck = std::function<void(ByteReader start)>;

  // For a path that the user gave. Maps a regular file; loads a pipe; "-" is standard input.
  static InputFile open(const std::string& path, const StartCheck& check_start = {});
  // For a path found in other input: refuses pipes and devices, which could block for ever.
  static InputFile open_regular(const std::string& path);
  // A copy of `bytes`, which messages call `path`.
  static InputFile from_bytes(std::string path, Bytes bytes);

  InputFile(InputFile&&) noexcept;
  InputFile& operator=(InputFile&&) noexcept;
  ~InputFile();

  const std::string& path() const;
  // False for standard input and pipes, whose path says nothing about them.
  bool is_named_file() const;
  Bytes bytes() const;
  ByteReader reader() const { return ByteReader(bytes(), path()); }

  // Takes a part that has been read out of resident memory. It stays readable.
  void evict(uint64_t file_offset, uint64_t size) const;

 private:
  struct Contents;
  explicit InputFile(std::string path);

  std::unique_ptr<Contents> contents_;
};

}  // namespace jitagent
