#include "tools/symbols/text_tables.h"

#include <algorithm>
#include <charconv>
#include <map>

#include "tools/symbols/elf_file.h"
#include "tools/symbols/elf_symbols.h"

namespace jitagent::symbols {
namespace {

// kallsyms gives no sizes, and the last function of a module is followed by a gap.
constexpr uint64_t kMaxKernelFunctionSize = uint64_t{256} * 1024;

struct Piece {
  uint64_t end;
  std::string_view name;
};

std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}

std::optional<uint64_t> take_hex(std::string_view& line) {
  std::string_view word = take_until(line, ' ');
  if (word.starts_with("0x")) word.remove_prefix(2);
  uint64_t number = 0;
  const char* end = word.data() + word.size();
  const auto result = std::from_chars(word.data(), end, number, 16);
  if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
  return number;
}

}  // namespace

PerfMapContents parse_perf_map(std::string_view text) {
  PerfMapContents map;
  std::map<uint64_t, Piece> pieces;  // by start; disjoint
  const auto split_at = [&](uint64_t address) {
    const auto after = pieces.lower_bound(address);
    if (after == pieces.begin() || std::prev(after)->second.end <= address) return;
    Piece& piece = std::prev(after)->second;
    pieces.emplace_hint(after, address, piece);
    piece.end = address;
  };
  while (!text.empty()) {
    std::string_view line = take_until(text, '\n');
    const std::optional<uint64_t> start = take_hex(line);
    const uint64_t size = std::min(take_hex(line).value_or(0), ~start.value_or(0));
    if (!start || size == 0 || line.empty()) continue;
    const uint64_t end = *start + size;
    split_at(*start);
    split_at(end);
    auto next = pieces.lower_bound(*start);
    for (; next != pieces.end() && next->first < end; next = pieces.erase(next)) {
      // Of entries with one start the table keeps that of highest rank, so here the longest.
      const uint64_t shared = next->second.end - next->first;
      const auto rank = static_cast<uint32_t>(std::min<uint64_t>(shared, UINT32_MAX));
      if (next->second.name != line) map.reused.add("", next->first, shared, rank);
    }
    pieces.emplace_hint(next, *start, Piece{end, line});
  }
  for (const auto& [start, piece] : pieces) {
    map.symbols.add(piece.name, start, piece.end - start, 0);
  }
  map.symbols.finish();
  map.reused.finish();
  return map;
}

Kallsyms parse_kallsyms(std::string_view text, std::string_view reference) {
  Kallsyms kallsyms;
  while (!text.empty()) {
    std::string_view line = take_until(text, '\n');
    const uint64_t address = take_hex(line).value_or(0);
    const std::string_view type = take_until(line, ' ');
    const std::string_view name = take_until(line, '\t');
    if (address == 0 || name.empty() || name[0] == '$') continue;
    if (name == reference) kallsyms.reference_addr = address;
    const bool weak = type == "w" || type == "W";
    if (type != "t" && type != "T" && !weak) continue;
    kallsyms.symbols.add_unsized(name, address, address + kMaxKernelFunctionSize,
                                 alias_rank(name, type == "T", weak));
  }
  kallsyms.symbols.finish();
  return kallsyms;
}

std::optional<std::string> read_text_file(const std::string& path) {
  const FileDescriptor fd = open_regular_file(path);
  if (!fd) return std::nullopt;
  std::string text;
  std::string block(size_t{64} * 1024, '\0');
  while (true) {
    const ssize_t count = read(fd.get(), block.data(), block.size());
    if (count < 0) return std::nullopt;
    if (count == 0) return text;
    text.append(block, 0, count);
  }
}

}  // namespace jitagent::symbols
