// Finds the text of a profile's source files in directories and zip archives.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace jitagent::exporter {

inline constexpr size_t kMaxSourceSize = size_t{8} << 20;

// Throws an Error unless `root` is a directory or a readable zip archive, such as a jar.
void check_source_root(const std::string& root);

// The text of each of `files`, from the first root that has it. A file below a root fits if its
// path there ends with the recorded one ("java.base/java/util/Map.java" for "java/util/Map.java"),
// or ends an absolute one ("src/main.c" for "/build/src/main.c"). The closest fit wins. Where two
// fit equally well, or the file is larger than kMaxSourceSize, there is no text.
std::vector<std::optional<std::string>> find_sources(const std::vector<std::string>& roots,
                                                     const std::vector<std::string>& files);

}  // namespace jitagent::exporter
