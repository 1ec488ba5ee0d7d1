// Builds metadata, portable PDBs and PE images byte by byte.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "agent/clr/formats/metadata.h"
#include "agent/clr/formats/pe_image.h"

namespace jitagent::clr::test {

inline Bytes bytes_of(const std::string& text) {
  return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}

inline std::string raw(std::initializer_list<int> bytes) {
  return {bytes.begin(), bytes.end()};
}

inline std::string little(uint64_t value, size_t size) {
  std::string bytes;
  for (size_t i = 0; i < size; ++i) bytes += static_cast<char>(value >> (8 * i));
  return bytes;
}

inline std::string compressed(uint32_t value) {
  const std::string bytes = value < 0x80     ? little(value, 1)
                            : value < 0x4000 ? little(value | 0x8000, 2)
                                             : little(value | 0xC0000000, 4);
  return {bytes.rbegin(), bytes.rend()};
}

class MetadataBuilder {
 public:
  explicit MetadataBuilder(bool wide_heaps = false) : index_size_(wide_heaps ? 4 : 2) {}

  // Both give a cell.
  std::string text(std::string_view value) {
    const size_t index = strings_.size();
    strings_.append(value).push_back('\0');
    return little(index, index_size_);
  }
  std::string blob(const std::string& value) { return little(add_blob(value), index_size_); }

  uint32_t add_blob(const std::string& value) {
    const size_t index = blobs_.size();
    blobs_ += compressed(value.size()) + value;
    return index;
  }

  uint32_t add_row(Table table, const std::string& cells) {
    tables_[table].push_back(cells);
    return make_token(table, tables_[table].size());
  }

  uint32_t add_type(std::string_view space, std::string_view name) {
    const std::string names = text(name);
    return add_row(Table::kTypeDef, little(0, 4) + names + text(space) + little(0, 4) +
                                        little(method_count_ + 1, 2));
  }

  // It belongs to the type that was added last.
  uint32_t add_method(std::string_view name, const std::string& signature) {
    ++method_count_;
    return add_row(Table::kMethodDef, little(0, 8) + text(name) + blob(signature) + little(0, 2));
  }

  void add_document(const std::string& directory, const std::string& file) {
    const std::string parts = compressed(add_blob(directory)) + compressed(add_blob(file));
    const std::string nothing(3 * index_size_, '\0');
    add_row(Table::kDocument, blob(raw({'/', 0}) + parts) + nothing);
  }

  void add_sequence_points(uint16_t document, const std::string& points) {
    add_row(Table::kMethodDebugInformation, little(document, 2) + blob(points));
  }

  std::string build(const std::string& pdb_stream = "") const {
    uint64_t present = 0;
    std::string counts;
    std::string rows;
    for (const auto& [table, cells] : tables_) {
      present |= uint64_t{1} << static_cast<int>(table);
      counts += little(cells.size(), 4);
      for (const std::string& row : cells) rows += row;
    }
    const std::string tables = little(0, 6) + little(index_size_ == 4 ? 7 : 0, 2) +
                               little(present, 8) + little(0, 8) + counts + rows;

    constexpr size_t kHeaderSize = 128;
    std::string header =
        "BSJB" + little(0, 8) + little(4, 4) + "v1.0" + little(0, 2) + little(4, 2);
    std::string streams;
    for (const auto& [name, contents] : {std::pair<std::string, std::string>{"#Pdb", pdb_stream},
                                         {"#~", tables},
                                         {"#Strings", strings_},
                                         {"#Blob", blobs_}}) {
      header += little(kHeaderSize + streams.size(), 4) + little(contents.size(), 4) + name;
      header.append(4 - name.size() % 4, '\0');
      streams += contents;
    }
    header.resize(kHeaderSize);
    return header + streams;
  }

 private:
  size_t index_size_;
  size_t method_count_ = 0;
  std::string strings_{'\0'};
  std::string blobs_{'\0'};
  std::map<Table, std::vector<std::string>> tables_;
};

// One section holds the CLI header, the debug directory, a CodeView record and the metadata.
inline std::string pe_image(PeImage::Layout layout, const std::string& metadata,
                            const std::string& pdb_id, const std::string& pdb_path) {
  constexpr size_t kFileOffset = 0x200;
  constexpr size_t kRva = 0x2000;
  constexpr size_t kDebugRva = kRva + 16;
  constexpr size_t kCodeViewRva = kDebugRva + 28;
  const std::string code_view = "RSDS" + pdb_id.substr(0, 16) + little(1, 4) + pdb_path + '\0';
  const std::string section = little(0, 8) + little(kCodeViewRva + code_view.size(), 4) +
                              little(metadata.size(), 4) + little(0, 4) + pdb_id.substr(16) +
                              little(0x504D0100, 4) + little(2, 4) + little(code_view.size(), 4) +
                              little(kCodeViewRva, 8) + code_view + metadata;

  std::string optional_header = little(0x10B, 2) + std::string(90, '\0') + little(16, 4);
  for (int directory = 0; directory < 16; ++directory) {
    optional_header += directory == 6    ? little(kDebugRva, 4) + little(28, 4)
                       : directory == 14 ? little(kRva, 4) + little(16, 4)
                                         : little(0, 8);
  }
  std::string image = "MZ" + std::string(58, '\0') + little(64, 4) + "PE" + little(0, 4) +
                      little(1, 2) + std::string(12, '\0') + little(optional_header.size(), 4) +
                      optional_header + ".text" + little(0, 3) + little(section.size(), 4) +
                      little(kRva, 4) + little(section.size(), 4) + little(kFileOffset, 4);
  image.resize(layout == PeImage::Layout::kFlat ? kFileOffset : kRva);
  return image + section;
}

}  // namespace jitagent::clr::test
