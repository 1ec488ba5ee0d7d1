#include "tools/symbols/text_tables.h"

#include <algorithm>
#include <charconv>
#include <map>

#include "tools/base/text.h"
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

// A file that went through an editor may have a byte-order mark, CRLF, or spaces for tabs.
std::string_view take_line(std::string_view& text) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  return trimmed(take_until(text, '\n'));
}

std::string_view take_word(std::string_view& line) {
  const auto is_blank = [](char character) { return character == ' ' || character == '\t'; };
  const std::string_view word(line.begin(), std::ranges::find_if(line, is_blank));
  line = {std::find_if_not(line.begin() + word.size(), line.end(), is_blank), line.end()};
  return word;
}

std::optional<uint64_t> take_hex(std::string_view& line) {
  std::string_view word = take_word(line);
  if (word.starts_with("0x")) word.remove_prefix(2);
  uint64_t number = 0;
  const char* end = word.data() + word.size();
  const auto result = std::from_chars(word.data(), end, number, 16);
  if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
  return number;
}

struct KernelLine {
  uint64_t address;
  std::string_view type;
  std::string_view name;

  bool is_usable() const { return address != 0 && !name.empty() && name[0] != '$'; }
  bool is_weak() const { return type == "w" || type == "W"; }
  bool is_code() const { return is_usable() && (type == "t" || type == "T" || is_weak()); }
  uint32_t rank() const { return alias_rank(name, type == "T", is_weak()); }
};

KernelLine take_kernel_line(std::string_view& text) {
  std::string_view line = take_line(text);
  return {take_hex(line).value_or(0), take_word(line), take_word(line)};
}

KernelLine kernel_line_at(std::string_view text, size_t offset) {
  text.remove_prefix(offset);
  return take_kernel_line(text);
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
    std::string_view line = take_line(text);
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
  constexpr size_t kShortLineSize = 32;
  Kallsyms kallsyms;
  kallsyms.symbols.reserve(text.size() / kShortLineSize);
  while (!text.empty()) {
    const KernelLine line = take_kernel_line(text);
    if (line.is_usable() && line.name == reference) kallsyms.reference_addr = line.address;
    if (!line.is_code()) continue;
    kallsyms.symbols.add_unsized(line.name, line.address, line.address + kMaxKernelFunctionSize,
                                 line.rank());
  }
  kallsyms.symbols.finish();
  return kallsyms;
}

SortedKallsyms::SortedKallsyms(std::string text) : text_(std::move(text)) {
  const size_t last = text_.rfind(" _etext\n");
  if (last == std::string::npos) return;
  for (size_t offset = 0; offset < last; offset = text_.find('\n', offset) + 1) {
    line_offsets_.push_back(offset);
  }
  begin_ = address_of("_stext");
  if (begin_ != 0) end_ = kernel_line_at(text_, line_offsets_.back()).address;
}

uint64_t SortedKallsyms::address_of(std::string_view name) const {
  const size_t found = text_.find(" " + std::string(name) + "\n");
  return found == std::string::npos ? 0
                                    : kernel_line_at(text_, text_.rfind('\n', found) + 1).address;
}

std::optional<Symbol> SortedKallsyms::find(uint64_t address) const {
  const auto line = [&](uint32_t offset) { return kernel_line_at(text_, offset); };
  const auto after = std::ranges::partition_point(
      line_offsets_, [&](uint32_t offset) { return line(offset).address <= address; });
  std::optional<KernelLine> best;
  for (auto offset = after; offset != line_offsets_.begin();) {
    const KernelLine earlier = line(*--offset);
    if (best && earlier.address != best->address) break;
    if (earlier.is_code() && (!best || earlier.rank() >= best->rank())) best = earlier;
  }
  if (!best || address - best->address >= kMaxKernelFunctionSize) return std::nullopt;
  const auto next = std::find_if(after, line_offsets_.end() - 1,
                                 [&](uint32_t offset) { return line(offset).is_code(); });
  return Symbol{best->name, best->address,
                std::min(line(*next).address - best->address, kMaxKernelFunctionSize)};
}

}  // namespace jitagent::symbols
