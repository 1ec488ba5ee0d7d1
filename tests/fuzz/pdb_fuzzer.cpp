// Any bytes as a portable PDB, and as the metadata of an assembly, which has the same container.
#include <cstdlib>

#include "agent/clr/formats/portable_pdb.h"
#include "agent/clr/source_lines.h"

namespace jitagent::clr {
namespace {

constexpr uint32_t kRowsToTry = 16;

void expect(bool promise) {
  if (!promise) std::abort();
}

void try_method(const PortablePdb& pdb, Token method) {
  std::vector<IlMapEntry> il_map = {{kIlProlog, 0, 1}};
  for (const SequencePoint& point : pdb.sequence_points(method)) {
    const auto offset = static_cast<uint32_t>(il_map.size());
    expect(offset == 1 || point.il_offset > il_map.back().il_offset);
    il_map.push_back({point.il_offset, offset, offset + 1});
  }
  const CodeExtent extent{0x1000, il_map.size()};
  const SourceLines lines(pdb, method, il_map);
  for (const debug_line_info& line : lines.in_extent(extent, 0)) {
    expect(line.vma - extent.start < extent.size);
    expect(line.filename == nullptr ||
           std::string_view(line.filename).size() <= PortablePdb::kMaxPathLength);
  }
}

void try_assembly(const Metadata& metadata) {
  for (uint32_t row = 0; row < kRowsToTry; ++row) {
    metadata.type(make_token(Table::kTypeDef, row));
    metadata.type(make_token(Table::kTypeRef, row));
    metadata.type_parameters(make_token(Table::kTypeDef, row));
    metadata.method(make_token(Table::kMethodDef, row));
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (const auto metadata = Metadata::parse({data, size})) try_assembly(*metadata);
  if (const auto pdb = PortablePdb::parse({data, size})) {
    pdb->has_id({});
    for (uint32_t row = 0; row < kRowsToTry; ++row) {
      try_method(*pdb, make_token(Table::kMethodDef, row));
    }
  }
  return 0;
}

}  // namespace jitagent::clr
