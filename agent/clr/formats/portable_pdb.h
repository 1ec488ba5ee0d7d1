// The source positions in a portable PDB.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "agent/clr/formats/cursor.h"
#include "agent/clr/formats/metadata.h"
#include "agent/clr/formats/pe_image.h"

namespace jitagent::clr {

// The start of a statement.
struct SequencePoint {
  uint32_t il_offset;
  uint32_t line;
  uint32_t document;

  bool operator==(const SequencePoint&) const = default;
};

// A view of a file's bytes, which must outlive it and may hold anything.
class PortablePdb {
 public:
  static constexpr size_t kMaxPathLength = 4096;

  static std::optional<PortablePdb> parse(Bytes file);

  bool has_id(const PdbId& id) const;

  // By rising IL offset, without the hidden ones. Empty if there are none or any is damaged.
  std::vector<SequencePoint> sequence_points(uint32_t method_token) const;

  // Empty if it is damaged.
  std::string document_path(uint32_t document) const;

 private:
  explicit PortablePdb(const Metadata& metadata) : metadata_(metadata) {}

  Metadata metadata_;
};

}  // namespace jitagent::clr
