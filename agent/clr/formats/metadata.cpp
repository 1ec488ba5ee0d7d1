#include "agent/clr/formats/metadata.h"

#include <algorithm>
#include <bit>
#include <initializer_list>

namespace jitagent::clr {
namespace {

constexpr uint32_t kRootMagic = 0x424A5342;  // "BSJB"
constexpr uint32_t kMaxRows = 0xFFFFFF;

constexpr uint8_t kWideStrings = 0x1;
constexpr uint8_t kWideGuids = 0x2;
constexpr uint8_t kWideBlobs = 0x4;
constexpr uint8_t kExtraField = 0x40;

// A column that points at a row of one of `tables`, whose choice takes `tag_bits`.
struct IndexKind {
  char letter;
  int tag_bits;
  uint64_t tables;
};

constexpr uint64_t set_of(std::initializer_list<int> tables) {
  uint64_t set = 0;
  for (const int table : tables) set |= uint64_t{1} << table;
  return set;
}

constexpr IndexKind kIndexKinds[] = {
    {'t', 0, set_of({0x02})},                          // TypeDef
    {'f', 0, set_of({0x04})},                          // Field
    {'m', 0, set_of({0x06})},                          // MethodDef
    {'p', 0, set_of({0x08})},                          // Param
    {'e', 0, set_of({0x14})},                          // Event
    {'y', 0, set_of({0x17})},                          // Property
    {'r', 0, set_of({0x1A})},                          // ModuleRef
    {'a', 0, set_of({0x23})},                          // AssemblyRef
    {'d', 0, set_of({0x30})},                          // Document
    {'T', 2, set_of({0x01, 0x02, 0x1B})},              // TypeDefOrRef
    {'R', 2, set_of({0x00, 0x01, 0x1A, 0x23})},        // ResolutionScope
    {'P', 3, set_of({0x01, 0x02, 0x06, 0x1A, 0x1B})},  // MemberRefParent
    {'K', 2, set_of({0x04, 0x08, 0x17})},              // HasConstant
    {'C', 3, set_of({0x06, 0x0A})},                    // CustomAttributeType
    {'H', 1, set_of({0x04, 0x08})},                    // HasFieldMarshal
    {'D', 2, set_of({0x02, 0x06, 0x20})},              // HasDeclSecurity
    {'E', 1, set_of({0x14, 0x17})},                    // HasSemantics
    {'M', 1, set_of({0x06, 0x0A})},                    // MethodDefOrRef
    {'F', 1, set_of({0x04, 0x06})},                    // MemberForwarded
    {'O', 1, set_of({0x02, 0x06})},                    // TypeOrMethodDef
    {'I', 2, set_of({0x23, 0x26, 0x27})},              // Implementation
    // HasCustomAttribute
    {'A', 5, set_of({0x00, 0x01, 0x02, 0x04, 0x06, 0x08, 0x09, 0x0A, 0x0E, 0x11, 0x14,
                     0x17, 0x1A, 0x1B, 0x20, 0x23, 0x26, 0x27, 0x28, 0x2A, 0x2B, 0x2C})},
};

// One letter per column: a width in bytes, a heap (String, Guid, Blob) or an IndexKind. Tables lie
// back to back, so those that precede one we read must be described too.
struct Schema {
  uint8_t table;
  std::string_view columns;
};

constexpr Schema kSchemas[] = {
    {0x00, "2SGGG"},      // Module
    {0x01, "RSS"},        // TypeRef
    {0x02, "4SSTfm"},     // TypeDef
    {0x04, "2SB"},        // Field
    {0x06, "422SBp"},     // MethodDef
    {0x08, "22S"},        // Param
    {0x09, "tT"},         // InterfaceImpl
    {0x0A, "PSB"},        // MemberRef
    {0x0B, "2KB"},        // Constant
    {0x0C, "ACB"},        // CustomAttribute
    {0x0D, "HB"},         // FieldMarshal
    {0x0E, "2DB"},        // DeclSecurity
    {0x0F, "24t"},        // ClassLayout
    {0x10, "4f"},         // FieldLayout
    {0x11, "B"},          // StandAloneSig
    {0x12, "te"},         // EventMap
    {0x14, "2ST"},        // Event
    {0x15, "ty"},         // PropertyMap
    {0x17, "2SB"},        // Property
    {0x18, "2mE"},        // MethodSemantics
    {0x19, "tMM"},        // MethodImpl
    {0x1A, "S"},          // ModuleRef
    {0x1B, "B"},          // TypeSpec
    {0x1C, "2FSr"},       // ImplMap
    {0x1D, "4f"},         // FieldRVA
    {0x20, "422224BSS"},  // Assembly
    {0x21, "4"},          // AssemblyProcessor
    {0x22, "444"},        // AssemblyOS
    {0x23, "22224BSSB"},  // AssemblyRef
    {0x24, "4a"},         // AssemblyRefProcessor
    {0x25, "444a"},       // AssemblyRefOS
    {0x26, "4SB"},        // File
    {0x27, "44SSI"},      // ExportedType
    {0x28, "44SI"},       // ManifestResource
    {0x29, "tt"},         // NestedClass
    {0x2A, "22OS"},       // GenericParam
    {0x30, "BGBG"},       // Document
    {0x31, "dB"},         // MethodDebugInformation
};

// TypeDef and TypeRef have their names in the same columns.
constexpr size_t kTypeNameColumn = 1;
constexpr size_t kTypeNamespaceColumn = 2;
constexpr size_t kTypeRefScopeColumn = 0;
constexpr size_t kTypeDefFirstMethodColumn = 5;
constexpr size_t kMethodNameColumn = 3;
constexpr size_t kMethodSignatureColumn = 4;
constexpr size_t kNestedColumn = 0;
constexpr size_t kEnclosingColumn = 1;
constexpr size_t kParameterOwnerColumn = 2;
constexpr size_t kParameterNameColumn = 3;
constexpr uint32_t kScopeIsTypeRef = 3;

}  // namespace

std::optional<Metadata> Metadata::parse(Bytes root) {
  Cursor header(root);
  if (header.u32() != kRootMagic) return std::nullopt;
  header.skip(8);
  header.skip(header.u32());  // the version's text
  header.skip(2);

  Metadata metadata;
  Bytes tables;
  for (uint16_t left = header.u16(); left > 0; --left) {
    Cursor contents(root, header.u32());
    const Bytes stream = contents.bytes(header.u32());
    const std::string_view name = header.c_string();
    header.skip(3 - name.size() % 4);
    if (!header.ok() || !contents.ok()) return std::nullopt;
    // "#-", the unsorted form of the tables that editors leave behind, is not read.
    if (name == "#~") tables = stream;
    if (name == "#Strings") metadata.strings_ = stream;
    if (name == "#Blob") metadata.blobs_ = stream;
    if (name == "#Pdb") metadata.pdb_ = stream;
  }
  if (!metadata.lay_out_tables(tables)) return std::nullopt;
  return metadata;
}

bool Metadata::lay_out_tables(Bytes stream) {
  Cursor cursor(stream, 6);
  const uint8_t heap_flags = cursor.u8();
  cursor.skip(1);
  const uint64_t present = cursor.u64();
  cursor.skip(8);
  for (size_t table = 0; table < layouts_.size(); ++table) {
    if ((present >> table & 1) != 0) layouts_[table].row_count = cursor.u32();
    if (layouts_[table].row_count > kMaxRows) return false;
  }
  if ((heap_flags & kExtraField) != 0) cursor.skip(4);

  bool position_known = true;
  for (size_t table = 0; table < layouts_.size(); ++table) {
    Layout& layout = layouts_[table];
    if (layout.row_count == 0) continue;
    const auto* schema = std::find_if(std::begin(kSchemas), std::end(kSchemas),
                                      [&](const Schema& s) { return s.table == table; });
    if (schema == std::end(kSchemas)) {
      position_known = false;
      continue;
    }
    if (!position_known) return false;
    for (size_t column = 0; column < schema->columns.size(); ++column) {
      layout.row_size += column_size(schema->columns[column], heap_flags);
      layout.column_offsets[column + 1] = layout.row_size;
    }
    layout.rows = cursor.bytes(uint64_t{layout.row_count} * layout.row_size);
  }
  return cursor.ok();
}

size_t Metadata::column_size(char kind, uint8_t heap_flags) const {
  bool wide = kind == '4' || (kind == 'S' && (heap_flags & kWideStrings) != 0) ||
              (kind == 'G' && (heap_flags & kWideGuids) != 0) ||
              (kind == 'B' && (heap_flags & kWideBlobs) != 0);
  for (const IndexKind& index : kIndexKinds) {
    if (index.letter != kind) continue;
    for (uint64_t tables = index.tables; tables != 0; tables &= tables - 1) {
      wide |= layouts_[std::countr_zero(tables)].row_count >= 1U << (16 - index.tag_bits);
    }
  }
  return wide ? 4 : 2;
}

uint32_t Metadata::cell(Table table, uint32_t row, size_t column) const {
  const Layout& at = layout(table);
  if (row == 0 || row > at.row_count) return 0;
  Cursor cursor(at.rows, uint64_t{row - 1} * at.row_size + at.column_offsets[column]);
  return at.column_offsets[column + 1] - at.column_offsets[column] == 4 ? cursor.u32()
                                                                        : cursor.u16();
}

std::optional<Bytes> Metadata::blob(uint32_t index) const {
  if (index == 0) return Bytes{};
  Cursor cursor(blobs_, index);
  const Bytes contents = cursor.bytes(cursor.compressed());
  if (!cursor.ok()) return std::nullopt;
  return contents;
}

bool Metadata::has_row(uint32_t token, Table table) const {
  return token_table(token) == table && token_row(token) != 0 &&
         token_row(token) <= row_count(table);
}

uint32_t Metadata::last_row_up_to(Table table, size_t sorted_column, uint32_t value) const {
  uint32_t low = 0;
  uint32_t high = row_count(table);
  while (low < high) {
    const uint32_t middle = high - (high - low) / 2;
    if (cell(table, middle, sorted_column) <= value) {
      low = middle;
    } else {
      high = middle - 1;
    }
  }
  return low;
}

std::optional<TypeRecord> Metadata::type(uint32_t token) const {
  const Table table = token_table(token);
  const uint32_t row = token_row(token);
  TypeRecord type;
  if (has_row(token, Table::kTypeDef)) {
    const uint32_t nesting = last_row_up_to(Table::kNestedClass, kNestedColumn, row);
    if (cell(Table::kNestedClass, nesting, kNestedColumn) == row) {
      type.enclosing = make_token(table, cell(Table::kNestedClass, nesting, kEnclosingColumn));
    }
  } else if (has_row(token, Table::kTypeRef)) {
    const uint32_t scope = cell(table, row, kTypeRefScopeColumn);
    if ((scope & 3) == kScopeIsTypeRef) type.enclosing = make_token(table, scope >> 2);
  } else {
    return std::nullopt;
  }
  const std::string_view space = text(cell(table, row, kTypeNamespaceColumn));
  const std::string_view name = text(cell(table, row, kTypeNameColumn));
  type.name.reserve(space.size() + 1 + name.size());
  if (!space.empty()) type.name.append(space).push_back('.');
  type.name += name;
  return type;
}

std::optional<MethodRecord> Metadata::method(uint32_t token) const {
  if (!has_row(token, Table::kMethodDef)) return std::nullopt;
  const uint32_t row = token_row(token);
  const uint32_t owner = last_row_up_to(Table::kTypeDef, kTypeDefFirstMethodColumn, row);
  return MethodRecord{
      .name = std::string(text(cell(Table::kMethodDef, row, kMethodNameColumn))),
      .owner = make_token(Table::kTypeDef, owner),
      .signature = blob(cell(Table::kMethodDef, row, kMethodSignatureColumn)).value_or(Bytes{})};
}

std::vector<std::string> Metadata::type_parameters(uint32_t token) const {
  std::vector<std::string> names;
  if (!has_row(token, Table::kTypeDef)) return names;
  const uint32_t owner = token_row(token) << 1;
  uint32_t row = last_row_up_to(Table::kGenericParam, kParameterOwnerColumn, owner - 1) + 1;
  for (; cell(Table::kGenericParam, row, kParameterOwnerColumn) == owner; ++row) {
    names.emplace_back(text(cell(Table::kGenericParam, row, kParameterNameColumn)));
  }
  return names;
}

}  // namespace jitagent::clr
