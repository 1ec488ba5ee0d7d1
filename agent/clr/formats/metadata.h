// ECMA-335 metadata (partition II, sections 22 and 24), as found in assemblies and portable PDBs.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/clr/formats/cursor.h"

namespace jitagent::clr {

// A table's number is also the top byte of its rows' tokens.
enum class Table : uint8_t {
  kTypeRef = 0x01,
  kTypeDef = 0x02,
  kMethodDef = 0x06,
  kTypeSpec = 0x1B,
  kNestedClass = 0x29,
  kGenericParam = 0x2A,
  kDocument = 0x30,
  kMethodDebugInformation = 0x31,
};

constexpr uint32_t make_token(Table table, uint32_t row) {
  return static_cast<uint32_t>(table) << 24 | row;
}
constexpr Table token_table(uint32_t token) {
  return static_cast<Table>(token >> 24);
}
constexpr uint32_t token_row(uint32_t token) {
  return token & 0xFFFFFF;
}

struct TypeRecord {
  std::string name;        // with its namespace, and its arity as in List`1
  uint32_t enclosing = 0;  // the token of the type that it is nested in, or 0
};

struct MethodRecord {
  std::string name;
  uint32_t owner = 0;  // a TypeDef token
  Bytes signature;
};

// A view of bytes that must outlive it. They may be corrupt: what lies out of bounds reads as 0,
// empty or nothing.
class Metadata {
 public:
  static std::optional<Metadata> parse(Bytes root);

  // Rows count from 1.
  uint32_t row_count(Table table) const { return layout(table).row_count; }
  uint32_t cell(Table table, uint32_t row, size_t column) const;
  std::optional<Bytes> blob(uint32_t index) const;
  Bytes pdb_stream() const { return pdb_; }

  // Takes TypeDef and TypeRef tokens.
  std::optional<TypeRecord> type(uint32_t token) const;
  std::optional<MethodRecord> method(uint32_t token) const;
  // Takes a TypeDef token. A nested type repeats the parameters of the types around it.
  std::vector<std::string> type_parameters(uint32_t token) const;

 private:
  struct Layout {
    Bytes rows;
    uint32_t row_count = 0;
    uint8_t row_size = 0;
    std::array<uint8_t, 10> column_offsets{};  // the one after the last column is row_size
  };

  bool lay_out_tables(Bytes stream);
  size_t column_size(char kind, uint8_t heap_flags) const;
  const Layout& layout(Table table) const { return layouts_[static_cast<size_t>(table)]; }
  bool has_row(uint32_t token, Table table) const;
  uint32_t last_row_up_to(Table table, size_t sorted_column, uint32_t value) const;
  std::string_view text(uint32_t index) const { return Cursor(strings_, index).c_string(); }

  std::array<Layout, 64> layouts_{};
  Bytes strings_;
  Bytes blobs_;
  Bytes pdb_;
};

}  // namespace jitagent::clr
