// Joins the runtime's map from native code to IL with a PDB's map from IL to source.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "agent/clr/corprof.h"
#include "agent/clr/formats/portable_pdb.h"
#include "libopagent.h"

namespace jitagent::clr {

// The lines of one version of a method.
class SourceLines {
 public:
  SourceLines() = default;
  SourceLines(const PortablePdb& pdb, Token method, std::vector<IlMapEntry> il_map);

  // The entries for `extent`, which follows `offset` bytes of the version's earlier extents. Their
  // file names belong to this object.
  std::vector<debug_line_info> in_extent(const CodeExtent& extent, size_t offset) const;

 private:
  // Holds up to the next one.
  struct Line {
    uint32_t native_offset;
    uint32_t number;
    uint32_t document;  // 0: no source
  };

  std::vector<Line> lines_;
  std::map<uint32_t, std::string> paths_;
};

}  // namespace jitagent::clr
