#include "agent/clr/formats/portable_pdb.h"

#include <algorithm>

namespace jitagent::clr {
namespace {

constexpr size_t kDocumentNameColumn = 0;
constexpr size_t kMethodDocumentColumn = 0;
constexpr size_t kMethodPointsColumn = 1;

// The format's bound on both IL offsets and lines.
constexpr int64_t kPositionLimit = 0x20000000;

}  // namespace

std::optional<PortablePdb> PortablePdb::parse(Bytes file) {
  const std::optional<Metadata> metadata = Metadata::parse(file);
  if (!metadata || metadata->pdb_stream().size() < sizeof(PdbId)) return std::nullopt;
  return PortablePdb(*metadata);
}

bool PortablePdb::has_id(const PdbId& id) const {
  return std::equal(id.begin(), id.end(), metadata_.pdb_stream().begin());
}

std::vector<SequencePoint> PortablePdb::sequence_points(uint32_t method_token) const {
  const auto column = [&](size_t index) {
    return metadata_.cell(Table::kMethodDebugInformation, token_row(method_token), index);
  };
  Cursor cursor(metadata_.blob(column(kMethodPointsColumn)).value_or(Bytes{}));
  cursor.compressed();  // the signature of the local variables
  uint32_t document = column(kMethodDocumentColumn);
  if (document == 0) document = cursor.compressed();  // the method spans several

  // Each record is a difference from the one before, so nothing after a fault can be trusted.
  std::vector<SequencePoint> points;
  int64_t il_offset = 0;
  int64_t line = 0;
  for (bool first = true; !cursor.at_end(); first = false) {
    const uint32_t il_step = cursor.compressed();
    if (il_step == 0 && !first) {
      document = cursor.compressed();
      continue;
    }
    il_offset += il_step;

    // The column span is signed in a statement of several lines, which does not change its length.
    const uint32_t line_span = cursor.compressed();
    const uint32_t column_span = cursor.compressed();
    if (line_span == 0 && column_span == 0) continue;  // hidden
    line += points.empty() ? static_cast<int32_t>(cursor.compressed()) : cursor.compressed_signed();
    cursor.compressed();  // the column

    if (il_offset >= kPositionLimit || line < 0 || line >= kPositionLimit || document == 0 ||
        document > metadata_.row_count(Table::kDocument)) {
      return {};
    }
    points.push_back({static_cast<uint32_t>(il_offset), static_cast<uint32_t>(line), document});
  }
  if (!cursor.ok()) return {};
  return points;
}

std::string PortablePdb::document_path(uint32_t document) const {
  const uint32_t name = metadata_.cell(Table::kDocument, document, kDocumentNameColumn);
  Cursor parts(metadata_.blob(name).value_or(Bytes{}));
  if (parts.remaining() > kMaxPathLength) return {};
  const char separator = static_cast<char>(parts.u8());
  std::string path;
  for (bool first = true; !parts.at_end(); first = false) {
    const std::optional<Bytes> part = metadata_.blob(parts.compressed());
    if (!part || path.size() + part->size() >= kMaxPathLength) return {};
    if (!first && separator != '\0') path += separator;
    path += as_text(*part);
  }
  if (!parts.ok() || path.find('\0') != std::string::npos) return {};
  return path;
}

}  // namespace jitagent::clr
