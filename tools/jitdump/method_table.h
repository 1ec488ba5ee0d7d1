// The methods that a dump's interpreter may run, by the id that their frames hold.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "tools/jitdump/source_map.h"

namespace jitagent::jitdump {

struct InterpretedMethod {
  bool holds(uint64_t position) const { return position - bytecode_addr < bytecode_size; }

  uint64_t id = 0;         // HotSpot: the Method's address
  uint64_t load_time = 0;  // on the header's clock. It ends where a later one has its id.
  uint64_t bytecode_addr = 0;
  uint32_t bytecode_size = 0;
  bool is_native = false;  // so it has no bytecode
  std::string_view name;   // as its compiled bodies are called
  std::string_view file;   // empty: unknown

  Bytes encoded_lines;
  uint32_t first_file = 0;  // of its record, in the table's list
  uint32_t file_count = 0;
};

// Appends one record's methods and the files that they refer to. Throws an Error if it is damaged.
void read_methods(ByteReader payload, uint64_t time, std::vector<InterpretedMethod>& methods,
                  std::vector<std::string_view>& files);

// Making one reads all the dump's method records, but no lines. It never changes afterwards, so
// threads may share it. Its views point into the dump.
class MethodTable {
 public:
  explicit MethodTable(const Dump& dump);

  // The last method that got this id by that time, or null. Ids are reused and no method is known
  // to end, so believe the answer only if it is native or holds the frame's position.
  const InterpretedMethod* find(uint64_t id, uint64_t time) const;

  // The method's name, with the file and line at a position that it holds. The file is another
  // than the method's own in, say, a Kotlin inline function.
  SourceFrame frame_at(const InterpretedMethod& method, uint64_t position) const;

  // By id, then by time.
  const std::vector<InterpretedMethod>& methods() const { return methods_; }

  // The first record that could not be decoded. Its ids may have replaced others, so find() gives
  // nothing from its time on.
  const std::optional<Damage>& damage() const { return damage_; }

 private:
  std::vector<InterpretedMethod> methods_;
  std::vector<std::string_view> files_;
  std::optional<Damage> damage_;
  uint64_t damaged_since_ = kNever;
};

}  // namespace jitagent::jitdump
