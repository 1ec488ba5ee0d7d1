#include <algorithm>
#include <charconv>

#include "tools/base/text.h"
#include "tools/inspect/views.h"
#include "tools/jitdump/source_map.h"

namespace jitagent::inspect {
namespace {

using jitdump::Body;
using jitdump::Dump;
using jitdump::SourceFrame;
using jitdump::SourceMap;

constexpr size_t kBytesPerRow = 16;

std::optional<uint64_t> as_address(const std::string& pattern) {
  const bool is_bare = !pattern.starts_with("0x");  // as perf prints them
  const char* end = pattern.data() + pattern.size();
  uint64_t address = 0;
  const auto result = std::from_chars(pattern.data() + (is_bare ? 0 : 2), end, address, 16);
  return result.ec == std::errc() && result.ptr == end ? std::optional(address) : std::nullopt;
}

std::string hex_bytes(Bytes bytes, std::string_view before_each) {
  std::string text;
  for (const uint8_t byte : bytes) text += fmt::format("{}{:02x}", before_each, byte);
  return text;
}

std::string range_text(uint64_t begin, uint64_t end) {
  return fmt::format("{:#06x}-{:#06x}", begin, end);
}

std::string place_text(std::string_view file, uint32_t line) {
  return fmt::format("{}:{}", file.empty() ? "?" : printable(file),
                     line == 0 ? "?" : std::to_string(line));
}

std::string unload_text(const Dump& dump, const Body& body) {
  return body.unload_time == jitdump::kNever ? "-"
                                             : time_text(dump.header().clock, body.unload_time);
}

void print_list(const Dump& dump, const Functions& bodies, OutputFile& out) {
  constexpr std::string_view kRow = "{:>18} {:>8} {:>18} {:>18}  {:<11}  {}\n";
  out.print(kRow, "address", "size", "loaded", "unloaded", "kind", "name");
  for (const Body* body : bodies) {
    out.print(kRow, hex(body->runtime_addr), body->size,
              time_text(dump.header().clock, body->load_time), unload_text(dump, *body),
              name_of(body->kind), printable(body->name));
  }
}

void print_facts(const Dump& dump, const Body& body, OutputFile& out) {
  out.print("{}\n", printable(body.name));
  out.print("  Address    {:#x}-{:#x} ({})\n", body.runtime_addr, body.runtime_addr + body.size,
            counted(body.size, "byte"));
  out.print("  Kind       {}\n", name_of(body.kind));
  if (!body.tier.name.empty()) out.print("  Tier       {}\n", printable(body.tier.name));
  out.print("  {:<11}{}\n", body.moved ? "Moved here" : "Loaded",
            time_text(dump.header().clock, body.load_time));
  out.print("  Unloaded   {}\n", unload_text(dump, body));
  out.print("  Record     offset {:#x}, code_index {}\n", body.load_offset, body.code_index);
  if (const auto unwinding = dump.unwinding_of(body)) {
    out.print("  Unwinding  {} of .eh_frame\n", counted(unwinding->eh_frame.size(), "byte"));
  }
}

void print_source(const SourceMap& source, OutputFile& out) {
  if (!source.lines().empty()) out.write("  Lines\n");
  for (const jitdump::LineRange& line : source.lines()) {
    out.print("    {}  {}{}\n", range_text(line.begin, line.end), place_text(line.file, line.line),
              line.column == 0 ? "" : fmt::format(":{}", line.column));
  }

  if (source.damage()) print_warning(source.damage()->what(), "Its inline stacks are left out.");
  if (!source.inline_stacks().ranges.empty()) out.write("  Inline stacks\n");
  std::vector<SourceFrame> stack;
  for (const jitdump::InlineStacks::Range& range : source.inline_stacks().ranges) {
    const std::string label = range_text(range.begin, range.end);
    source.stack_at(range.begin, stack);
    for (size_t depth = 0; depth < stack.size(); ++depth) {
      out.print("    {:<{}}{} ({})\n", depth == 0 ? label : "", label.size() + 2 * (depth + 1),
                printable(stack[depth].name), place_text(stack[depth].file, stack[depth].line));
    }
  }
}

void print_code(Bytes code, OutputFile& out) {
  out.write(code.empty() ? "  Code       not in the dump\n" : "  Code\n");
  for (size_t offset = 0; offset < code.size(); offset += kBytesPerRow) {
    const Bytes row = code.subspan(offset, std::min(kBytesPerRow, code.size() - offset));
    out.print("    {:#06x} {}\n", offset, hex_bytes(row, " "));
  }
}

void write_facts(const Dump& dump, const Body& body, JsonWriter& json) {
  json.field("name", body.name).field("address", hex(body.runtime_addr));
  json.field("size", body.size).field("kind", name_of(body.kind));
  if (!body.tier.name.empty()) json.field("tier", body.tier.name);
  json.field("load_time", body.load_time);
  if (body.unload_time != jitdump::kNever) json.field("unload_time", body.unload_time);
  json.field("moved", body.moved).field("offset", body.load_offset);
  json.field("code_index", body.code_index);
  if (const auto unwinding = dump.unwinding_of(body)) {
    json.field("eh_frame_size", unwinding->eh_frame.size());
  }
}

void write_source(const SourceMap& source, JsonWriter& json) {
  json.key("lines").begin_array();
  for (const jitdump::LineRange& line : source.lines()) {
    json.begin_object().field("begin", line.begin).field("end", line.end);
    json.field("file", line.file).field("line", line.line).field("column", line.column);
    json.end_object();
  }
  json.end_array();

  if (source.damage()) json.field("damage", source.damage()->what());
  json.key("inline_stacks").begin_array();
  std::vector<SourceFrame> stack;
  for (const jitdump::InlineStacks::Range& range : source.inline_stacks().ranges) {
    json.begin_object().field("begin", range.begin).field("end", range.end);
    json.key("frames").begin_array();
    source.stack_at(range.begin, stack);
    for (const SourceFrame& frame : stack) {
      json.begin_object().field("name", frame.name).field("file", frame.file);
      json.field("line", frame.line).end_object();
    }
    json.end_array().end_object();
  }
  json.end_array();
}

}  // namespace

Functions find_functions(const Dump& dump, const std::string& pattern) {
  const std::optional<uint64_t> address = as_address(pattern);
  Functions found;
  for (const Body& body : dump.bodies()) {
    const bool matches = (address && *address - body.runtime_addr < body.size) ||
                         body.name.find(pattern) != std::string_view::npos;
    if (matches) found.push_back(&body);
  }
  std::stable_sort(found.begin(), found.end(),
                   [](const Body* a, const Body* b) { return a->load_time < b->load_time; });
  return found;
}

void print_functions(const Dump& dump, const Functions& bodies, Depth depth, OutputFile& out) {
  if (depth == Depth::kList) return print_list(dump, bodies, out);
  for (const Body* body : bodies) {
    if (body != bodies.front()) out.put('\n');
    print_facts(dump, *body, out);
    print_source(SourceMap(dump, *body), out);
    if (depth == Depth::kCode) print_code(dump.load_of(*body).code, out);
  }
}

void write_functions(const Dump& dump, const Functions& bodies, Depth depth, JsonWriter& json) {
  json.key("functions").begin_array();
  for (const Body* body : bodies) {
    json.begin_object();
    write_facts(dump, *body, json);
    if (depth != Depth::kList) write_source(SourceMap(dump, *body), json);
    if (depth == Depth::kCode) json.field("code", hex_bytes(dump.load_of(*body).code, ""));
    json.end_object();
  }
  json.end_array();
}

}  // namespace jitagent::inspect
