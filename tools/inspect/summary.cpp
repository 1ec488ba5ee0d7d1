#include <elf.h>

#include <algorithm>
#include <bit>

#include "tools/base/text.h"
#include "tools/inspect/views.h"
#include "tools/jitdump/method_table.h"

namespace jitagent::inspect {
namespace {

using jitdump::Clock;
using jitdump::CodeKind;
using jitdump::Format;
using jitdump::RecordKind;

struct Totals {
  explicit Totals(const jitdump::Dump& dump) {
    for (const jitdump::Body& body : dump.bodies()) {
      first_load = std::min(first_load, body.load_time);
      last_load = std::max(last_load, body.load_time);
      if (body.moved) {
        ++moves;
        continue;
      }
      ++functions;
      code_bytes += body.size;
      vm_code += body.kind != CodeKind::kCompiled;
      with_lines += body.has_lines;
      with_inline_stacks += body.has_inline_stacks;
      with_tier += !body.tier.name.empty();
      with_unwinding += body.unwinding_offset != 0;
    }
  }

  uint64_t functions = 0;
  uint64_t code_bytes = 0;
  uint64_t vm_code = 0;
  uint64_t with_lines = 0;
  uint64_t with_inline_stacks = 0;
  uint64_t with_unwinding = 0;
  uint64_t with_tier = 0;
  uint64_t moves = 0;
  uint64_t first_load = UINT64_MAX;
  uint64_t last_load = 0;
};

std::string_view format_name(const jitdump::Header& header) {
  return header.format == Format::kPerf ? "perf" : "oprofile";
}

std::string_view byte_order(const jitdump::Header& header) {
  return (std::endian::native == std::endian::little) != header.swapped ? "little" : "big";
}

std::string_view clock_name(Clock clock) {
  if (clock == Clock::kMonotonicNs) return "monotonic";
  return clock == Clock::kCpuCounter ? "cpu_counter" : "wall_seconds";
}

std::string machine_name(const jitdump::Header& header) {
  if (header.format == Format::kOprofile) return std::string(header.bfd_target);
  constexpr std::pair<uint32_t, const char*> kNames[] = {
      {EM_X86_64, "x86_64"}, {EM_AARCH64, "aarch64"}, {EM_386, "i386"},    {EM_ARM, "arm"},
      {EM_PPC64, "ppc64"},   {EM_S390, "s390"},       {EM_RISCV, "riscv"},
  };
  for (const auto& [number, name] : kNames) {
    if (number == header.elf_mach) return name;
  }
  return fmt::format("ELF machine {}", header.elf_mach);
}

std::string_view state_name(const jitdump::Contents& contents) {
  if (contents.tear) return "torn";
  return contents.close_time ? "closed" : "open";
}

std::string state_text(const jitdump::Contents& contents) {
  if (contents.tear) return "torn at offset " + hex(contents.tear->file_offset);
  return contents.close_time ? "closed" : "open (its writer is running, or never closed it)";
}

std::string record_counts_text(const jitdump::Contents& contents) {
  std::string text;
  for (size_t kind = 0; kind < jitdump::kRecordKindCount; ++kind) {
    if (contents.record_counts[kind] == 0) continue;
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ",
                        with_commas(contents.record_counts[kind]), name_of(RecordKind(kind)));
  }
  return text.empty() ? "none" : text;
}

void write_vm(const jitdump::Contents& contents, JsonWriter& json) {
  if (const auto& vm = contents.vm) {
    json.key("vm").begin_object().field("kind", name_of(vm->kind)).field("name", vm->name);
    json.field("version", vm->version).field("complete_since", vm->complete_since).end_object();
  }
  if (const auto& layout = contents.interpreter) {
    json.key("interpreter").begin_object();
    json.field("method_slot", layout->method_slot).field("position_slot", layout->position_slot);
    json.field("ranges", layout->ranges.size());
    if (layout->return_barrier != 0) {
      json.field("return_barrier", hex(layout->return_barrier));
      json.field("continuation_entry_size", layout->continuation_entry_size);
    }
    json.end_object();
  }
}

}  // namespace

std::string time_text(Clock clock, uint64_t timestamp) {
  constexpr uint64_t kSecondNs = 1'000'000'000;
  if (clock != Clock::kMonotonicNs) return std::to_string(timestamp);
  return fmt::format("{}.{:09}", timestamp / kSecondNs, timestamp % kSecondNs);
}

void print_summary(const jitdump::Dump& dump, OutputFile& out) {
  const jitdump::Header& header = dump.header();
  const jitdump::Contents& contents = dump.contents();
  const Totals totals(dump);
  const auto row = [&out](std::string_view label, std::string_view value) {
    out.print("{:<22}{}\n", label, printable(value));
  };

  row("File", fmt::format("{} ({})", dump.path(), human_size(dump.file().bytes().size())));
  row("Format", fmt::format("{}, version {}, {}-endian", format_name(header), header.version,
                            byte_order(header)));
  if (contents.extension_version != 0) {
    row("Extensions", fmt::format("version {}", contents.extension_version));
  }
  row("Machine", machine_name(header));
  if (header.format == Format::kPerf) row("Process", std::to_string(header.pid));
  if (const auto& vm = contents.vm) {
    row("VM", fmt::format("{}{}{} ({})", vm->name, vm->version.empty() ? "" : " ", vm->version,
                          name_of(vm->kind)));
    if (vm->complete_since != 0) row("Complete since", time_text(header.clock, vm->complete_since));
  }
  row("Clock", clock_name(header.clock));
  row("State", state_text(contents));
  row("Records", record_counts_text(contents));
  row("Functions",
      fmt::format("{} ({} of code)", with_commas(totals.functions), human_size(totals.code_bytes)));
  if (totals.functions == 0) return;
  if (totals.vm_code != 0) row("  of the VM's own", with_commas(totals.vm_code));
  row("  with lines", with_commas(totals.with_lines));
  row("  with inline stacks", with_commas(totals.with_inline_stacks));
  row("  with unwinding", with_commas(totals.with_unwinding));
  if (totals.with_tier != 0) row("  with a tier", with_commas(totals.with_tier));
  if (!contents.method_records.empty()) {
    row("Interpreted methods", with_commas(jitdump::MethodTable(dump).methods().size()));
  }
  if (!contents.thread_names.empty())
    row("Thread names", with_commas(contents.thread_names.size()));
  row("Unloads", with_commas(contents.unload_count));
  row("Moves", with_commas(totals.moves));
  row("First load", time_text(header.clock, totals.first_load));
  row("Last load", time_text(header.clock, totals.last_load));
}

void write_summary(const jitdump::Dump& dump, JsonWriter& json) {
  const jitdump::Header& header = dump.header();
  const jitdump::Contents& contents = dump.contents();
  const Totals totals(dump);

  json.field("path", dump.path()).field("size", dump.file().bytes().size());
  json.key("header").begin_object();
  json.field("format", format_name(header)).field("version", header.version);
  json.field("byte_order", byte_order(header)).field("machine", machine_name(header));
  json.field("clock", clock_name(header.clock)).field("timestamp", header.timestamp);
  if (header.format == Format::kPerf) json.field("pid", header.pid).field("flags", header.flags);
  json.end_object();

  write_vm(contents, json);

  json.key("summary").begin_object();
  json.field("state", state_name(contents));
  if (contents.tear) json.field("tear_offset", contents.tear->file_offset);
  json.field("extension_version", contents.extension_version);
  json.key("records").begin_object();
  for (size_t kind = 0; kind < jitdump::kRecordKindCount; ++kind) {
    json.field(name_of(RecordKind(kind)), contents.record_counts[kind]);
  }
  json.end_object();
  json.field("damaged_records", contents.damaged_record_count);
  json.field("functions", totals.functions).field("code_bytes", totals.code_bytes);
  json.field("vm_functions", totals.vm_code).field("with_lines", totals.with_lines);
  json.field("with_inline_stacks", totals.with_inline_stacks);
  json.field("with_unwinding", totals.with_unwinding).field("with_tier", totals.with_tier);
  json.field("interpreted_methods", jitdump::MethodTable(dump).methods().size());
  json.field("thread_names", contents.thread_names.size());
  json.field("unloads", contents.unload_count).field("moves", totals.moves);
  if (totals.functions != 0) {
    json.field("first_load_time", totals.first_load).field("last_load_time", totals.last_load);
  }
  json.end_object();

  json.key("warnings").begin_array();
  for (const Error& warning : dump.warnings()) {
    json.begin_object().field("text", warning.what()).field("cure", warning.cure()).end_object();
  }
  json.end_array();
}

}  // namespace jitagent::inspect
