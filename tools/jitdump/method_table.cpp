#include "tools/jitdump/method_table.h"

#include <algorithm>
#include <utility>

#include "include/libopagent.h"

namespace jitagent::jitdump {

void read_methods(ByteReader payload, uint64_t time, std::vector<InterpretedMethod>& methods,
                  std::vector<std::string_view>& files) {
  InterpretedMethod method;
  method.load_time = time;
  method.first_file = static_cast<uint32_t>(files.size());
  method.file_count = static_cast<uint32_t>(read_count(payload, 1, "files"));
  for (uint32_t i = 0; i < method.file_count; ++i) files.push_back(read_text(payload));

  for (size_t left = read_count(payload, 7, "methods"); left > 0; --left) {
    method.id = payload.uleb128();
    method.bytecode_addr = payload.uleb128();
    method.bytecode_size = read_below(payload, UINT32_MAX, "size");
    method.is_native = (payload.uleb128() & OP_METHOD_NATIVE) != 0;
    method.name = read_text(payload);
    const uint32_t file = read_below(payload, method.file_count + 1, "file");
    method.file = file == 0 ? std::string_view() : files[method.first_file + file - 1];
    method.encoded_lines = payload.bytes(payload.uleb128());
    methods.push_back(method);
  }
}

MethodTable::MethodTable(const Dump& dump) {
  constexpr size_t kSmallMethodSize = 48;  // most of which is its name
  size_t size = 0;
  for (const MethodRecord& record : dump.contents().method_records)
    size += record.payload.remaining();
  methods_.reserve(size / kSmallMethodSize);
  for (const MethodRecord& record : dump.contents().method_records) {
    try {
      read_methods(record.payload, record.time, methods_, files_);
    } catch (const Error& error) {
      if (!damage_) damage_ = Damage{record.payload.file_offset(), error};
      damaged_since_ = std::min(damaged_since_, record.time);
    }
  }
  std::stable_sort(methods_.begin(), methods_.end(), [](const auto& a, const auto& b) {
    return std::pair(a.id, a.load_time) < std::pair(b.id, b.load_time);
  });
}

const InterpretedMethod* MethodTable::find(uint64_t id, uint64_t time) const {
  if (damage_ && time >= damaged_since_) return nullptr;
  const auto after =
      std::partition_point(methods_.begin(), methods_.end(), [&](const auto& method) {
        return std::pair(method.id, method.load_time) <= std::pair(id, time);
      });
  return after != methods_.begin() && after[-1].id == id ? &after[-1] : nullptr;
}

SourceFrame MethodTable::frame_at(const InterpretedMethod& method, uint64_t position) const {
  const SourceFrame without_line{method.name, method.file, 0};
  if (!method.holds(position)) return without_line;
  SourceFrame frame = without_line;
  uint64_t best_offset = 0;
  try {
    // Rows have no order. Of two at one offset the later counts.
    for (ByteReader rows(method.encoded_lines); !rows.at_end();) {
      const uint64_t offset = rows.uleb128();
      const uint32_t line = read_below(rows, uint64_t{UINT32_MAX} + 1, "line");
      const uint32_t file = read_below(rows, method.file_count + 1, "file");
      if (offset < best_offset || offset > position - method.bytecode_addr) continue;
      best_offset = offset;
      frame = {method.name, file == 0 ? method.file : files_[method.first_file + file - 1], line};
    }
  } catch (const Error&) {
    return without_line;
  }
  return frame;
}

}  // namespace jitagent::jitdump
