// A class's source map (JSR 45). Kotlin numbers the lines of inline functions past the end of the
// file, and a JSP's class has the lines of generated Java. The map gives the lines that people
// wrote.
#pragma once

#include <jvmti.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace jitagent::jvmti {

class Smap {
 public:
  struct Position {
    const char* file;  // null: the class's own. It lives as long as the map.
    uint32_t line;     // 0: unknown
  };

  // `text` is UTF-8, and `own_path` the class's source file. Nothing unless it is a whole map.
  static std::optional<Smap> parse(std::string_view text, std::string_view own_path);

  // A line that the map does not mention stays as it is.
  Position map(uint32_t class_line) const;

 private:
  struct File {
    uint32_t id;
    std::string path;
    bool is_own;
  };
  // `count` source lines from `source_line` on have `step` class lines each.
  struct Stretch {
    uint32_t class_line;
    uint32_t step;
    uint32_t count;
    uint32_t source_line;
    uint32_t file_id;
  };
  struct Stratum {
    std::optional<Position> map(uint32_t class_line) const;
    bool add_lines(std::string_view row);

    std::vector<File> files;
    std::vector<Stretch> stretches;
  };
  class Parser;

  Stratum source_;
  Stratum call_sites_;  // Kotlin's second stratum: where each inline function was called
};

// How a class's map can be had.
enum class SmapAccess {
  kNone,
  kAttribute,
  // The JVM keeps the attribute only if an agent asked for it at start-up. Kotlin 1.8 and later
  // repeat the map in an annotation, whose text stays in the constant pool.
  kConstantPool,
};

// Asks the JVM for what reading maps needs.
SmapAccess get_smap_access(jvmtiEnv* jvmti);

// The text of the class's map, in UTF-8; empty if it has none.
std::string read_smap_text(jvmtiEnv* jvmti, SmapAccess access, jclass of,
                           std::string_view own_path);

}  // namespace jitagent::jvmti
