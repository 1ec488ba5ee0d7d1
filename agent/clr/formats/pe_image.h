// The PE container of an assembly that the runtime has loaded.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "agent/clr/formats/cursor.h"

namespace jitagent::clr {

// A GUID and a time stamp, which an assembly shares with the PDB from the same compilation.
using PdbId = std::array<uint8_t, 20>;

struct PdbReference {
  PdbId id;
  std::string_view path;  // on the machine that built it, which may have run Windows
};

// The runtime tells where an image starts but not where it ends. It has checked the headers and
// the sections' bounds, so nothing outside those is read.
class PeImage {
 public:
  enum class Layout { kFlat, kMapped };  // sections at their file offsets, or at their addresses

  static std::optional<PeImage> parse(const uint8_t* base, Layout layout);

  Bytes metadata() const;
  std::optional<PdbReference> portable_pdb() const;

 private:
  Bytes directory(size_t index) const;
  Bytes at_rva(uint32_t rva, uint32_t size) const;

  const uint8_t* base_ = nullptr;
  Layout layout_ = Layout::kFlat;
  Bytes directories_;
  Bytes sections_;
};

}  // namespace jitagent::clr
