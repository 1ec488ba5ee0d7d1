// Each step follows one pointer for all of a class's methods at once, since a read costs two system
// calls however many pieces it has:
//   Class object -> Klass -> array -> Method -> ConstMethod -> ConstantPool's slot -> Symbol
#include "agent/jvmti/hotspot/class_reader.h"

#include <algorithm>

namespace jitagent::jvmti::hotspot {
namespace {

constexpr size_t kPointerSize = sizeof(uintptr_t);
constexpr uint32_t kMostMethods = 1 << 17;
constexpr uint16_t kAccessNative = 0x100;
constexpr uint16_t kAccessAbstract = 0x400;

// HotSpot's CompressedReadStream.
class LineTableReader {
 public:
  // From JDK 20 on no number holds a zero byte, so each of its bytes is stored plus one.
  LineTableReader(std::string_view bytes, int jdk_version)
      : bytes_(bytes), excess_(jdk_version >= 20 ? 1 : 0) {}

  bool overran() const { return overran_; }

  uint8_t byte() {
    overran_ |= bytes_.empty();
    if (overran_) return 0;
    const auto first = static_cast<uint8_t>(bytes_[0]);
    bytes_.remove_prefix(1);
    return first;
  }

  // Up to five digits of base 64, of which all but the last are 192 or more; the sign is in bit 0.
  uint32_t signed_number() {
    uint32_t sum = 0;
    for (int shift = 0; shift < 30; shift += 6) {
      const uint32_t digit = byte();
      sum += (digit - excess_) << shift;
      if (digit < 192) break;
    }
    return (sum >> 1) ^ (0 - (sum & 1));
  }

 private:
  std::string_view bytes_;
  uint32_t excess_;
  bool overran_ = false;
};

}  // namespace

std::optional<VmClass> ClassReader::find(jclass local, std::string_view signature) {
  if (!klass_offset_) klass_offset_ = memory_.read<uint32_t>(fields_.klass_offset_address);
  const auto handle = reinterpret_cast<uintptr_t>(local);
  const std::optional<uintptr_t> object = memory_.read<uintptr_t>(handle);
  if (!klass_offset_ || !object) return std::nullopt;

  // Reading the handle again shows that the object has not moved meanwhile.
  iovec in_object[] = {piece_at(*object + *klass_offset_, kPointerSize),
                       piece_at(handle, kPointerSize)};
  uintptr_t klass_and_object[2] = {};
  if (!memory_.gather(in_object, klass_and_object) || klass_and_object[1] != *object)
    return std::nullopt;

  const uintptr_t klass = klass_and_object[0];
  iovec in_klass[] = {piece_at(klass + fields_.klass_name, kPointerSize),
                      piece_at(klass + fields_.klass_methods, kPointerSize)};
  uintptr_t name_and_methods[2] = {};
  if (!memory_.gather(in_klass, name_and_methods) || !has_name(name_and_methods[0], signature)) {
    return std::nullopt;
  }
  return VmClass{klass, name_and_methods[1]};
}

// A signature is "Lname;". A hidden class's has '.' for the name's '+', and up to JDK 14 an
// anonymous class's has a number after the name.
bool ClassReader::has_name(uintptr_t symbol, std::string_view signature) {
  const size_t length = memory_.read<uint16_t>(symbol + fields_.symbol_length).value_or(0);
  if (length == 0 || length + 2 > signature.size()) return false;
  words_.resize(length);
  const auto same = [](char a, char b) { return a == b || (a == '+' && b == '.'); };
  return (signature[length + 1] == ';' || signature[length + 1] == '/') &&
         memory_.read(symbol + fields_.symbol_body, words_.data(), length) &&
         std::equal(words_.begin(), words_.end(), signature.begin() + 1, same);
}

bool ClassReader::refresh(std::span<VmClass> classes) {
  pieces_.clear();
  for (const VmClass& each : classes) {
    pieces_.push_back(piece_at(each.klass + fields_.klass_methods, kPointerSize));
  }
  if (!memory_.gather(pieces_, words_)) return false;
  for (size_t i = 0; i < classes.size(); ++i) {
    classes[i].methods = value_at<uintptr_t>(&words_[i * kPointerSize]);
  }
  return true;
}

bool ClassReader::read_methods(const VmClass& of) {
  methods_.clear();
  if (read_headers(of.methods) && read_tails() && read_names()) return true;
  methods_.clear();
  return false;
}

bool ClassReader::read_headers(uintptr_t array) {
  const std::optional<uint32_t> count = memory_.read<uint32_t>(array + fields_.array_length);
  if (!count || *count > kMostMethods) return false;
  pieces_.assign(1, piece_at(array + fields_.array_data, *count * kPointerSize));
  if (!memory_.gather(pieces_, headers_)) return false;

  pieces_.clear();
  for (uint32_t i = 0; i < *count; ++i) {
    const auto method = value_at<uintptr_t>(&headers_[i * kPointerSize]);
    pieces_.push_back(piece_at(method + fields_.method_const, kPointerSize));
    pieces_.push_back(piece_at(method + fields_.method_access_flags, sizeof(uint16_t)));
  }
  if (!memory_.gather(pieces_, words_)) return false;

  pieces_.clear();
  for (uint32_t i = 0; i < *count; ++i) {
    const char* values = &words_[i * (kPointerSize + sizeof(uint16_t))];
    const auto const_method = value_at<uintptr_t>(values);
    const auto access = value_at<uint16_t>(values + kPointerSize);
    if ((access & kAccessAbstract) != 0) continue;
    VmMethod& method = methods_.emplace_back();
    method.address = value_at<uintptr_t>(&headers_[i * kPointerSize]);
    method.bytecode_address = const_method + fields_.const_size;
    method.is_native = (access & kAccessNative) != 0;
    pieces_.push_back(piece_at(const_method, fields_.const_size));
  }
  return memory_.gather(pieces_, headers_);
}

bool ClassReader::read_tails() {
  pieces_.resize(3 * methods_.size());
  std::vector<size_t> table_sizes(methods_.size());
  for (size_t i = 0; i < methods_.size(); ++i) {
    const char* header = &headers_[i * fields_.const_size];
    VmMethod& method = methods_[i];
    method.bytecode_size = value_at<uint16_t>(header + fields_.const_code_size);
    const size_t whole_size = value_at<uint32_t>(header + fields_.const_words) * kPointerSize;
    const size_t bytecode_end = fields_.const_size + method.bytecode_size;
    if (whole_size < bytecode_end || method.is_native != (method.bytecode_size == 0)) return false;

    const uintptr_t slots =
        value_at<uintptr_t>(header + fields_.const_constants) + fields_.pool_size;
    const auto slot = [&](uint32_t index_field) {
      return piece_at(slots + value_at<uint16_t>(header + index_field) * kPointerSize,
                      kPointerSize);
    };
    pieces_[2 * i] = slot(fields_.const_name_index);
    pieces_[2 * i + 1] = slot(fields_.const_signature_index);
    if ((value_at<uint16_t>(header + fields_.const_flags) & fields_.has_lines_flag) != 0) {
      table_sizes[i] = whole_size - bytecode_end;
    }
    pieces_[2 * methods_.size() + i] =
        piece_at(method.bytecode_address + method.bytecode_size, table_sizes[i]);
  }
  if (!memory_.gather(pieces_, tails_)) return false;
  const char* table = tails_.data() + 2 * methods_.size() * kPointerSize;
  for (size_t i = 0; i < methods_.size(); table += table_sizes[i++]) {
    methods_[i].line_table = {table, table_sizes[i]};
  }
  return true;
}

bool ClassReader::read_names() {
  const size_t count = 2 * methods_.size();
  const auto symbol = [&](size_t i) { return value_at<uintptr_t>(&tails_[i * kPointerSize]); };
  const auto length = [&](size_t i) { return value_at<uint16_t>(&words_[i * sizeof(uint16_t)]); };
  pieces_.resize(count);
  for (size_t i = 0; i < count; ++i) {
    pieces_[i] = piece_at(symbol(i) + fields_.symbol_length, sizeof(uint16_t));
  }
  if (!memory_.gather(pieces_, words_)) return false;
  for (size_t i = 0; i < count; ++i)
    pieces_[i] = piece_at(symbol(i) + fields_.symbol_body, length(i));
  if (!memory_.gather(pieces_, names_)) return false;

  const char* text = names_.data();
  for (size_t i = 0; i < count; text += length(i++)) {
    VmMethod& method = methods_[i / 2];
    (i % 2 == 0 ? method.name : method.descriptor) = std::string_view(text, length(i));
  }
  return std::ranges::all_of(methods_, [](const VmMethod& method) {
    return !method.name.empty() && method.descriptor.starts_with('(');
  });
}

// A byte holds a row's two steps from the row before. 255 precedes larger ones, and 0 ends the
// table.
bool decode_line_table(std::string_view table, int jdk_version,
                       std::vector<op_bytecode_line>& rows) {
  LineTableReader reader(table, jdk_version);
  op_bytecode_line row{};
  while (const uint8_t steps = reader.byte()) {
    const bool is_long = steps == UINT8_MAX;
    row.offset += is_long ? reader.signed_number() : steps >> 3;
    row.line += is_long ? reader.signed_number() : steps & 7;
    rows.push_back(row);
  }
  return !reader.overran();
}

}  // namespace jitagent::jvmti::hotspot
