#include <variant>

#include "tools/base/text.h"
#include "tools/inspect/views.h"
#include "tools/jitdump/method_table.h"

namespace jitagent::inspect {
namespace {

using jitdump::Record;
using jitdump::RecordKind;
using jitdump::RecordReader;

// Named as the format's specification does.
struct Field {
  std::string_view name;
  std::variant<uint64_t, std::string> value;
};
using Fields = std::vector<Field>;

Fields fields_of(const jitdump::Load& load, jitdump::Format format) {
  Fields fields = {
      {"vma", hex(load.vma)}, {"code_addr", hex(load.code_addr)}, {"code_size", load.code_size}};
  if (format == jitdump::Format::kPerf) {
    fields.insert(fields.end(),
                  {{"code_index", load.code_index}, {"pid", load.pid}, {"tid", load.tid}});
  }
  if (!load.code.empty()) fields.push_back({"code_offset", load.code_file_offset});
  fields.push_back({"name", std::string(load.name)});
  return fields;
}

Fields fields_of(const jitdump::Move& move) {
  return {{"old_code_addr", hex(move.old_code_addr)},
          {"new_code_addr", hex(move.new_code_addr)},
          {"code_size", move.code_size},
          {"code_index", move.code_index},
          {"pid", move.pid},
          {"tid", move.tid}};
}

void add_vm_facts(const jitdump::Extension& extension, Fields& fields) {
  if (extension.tier) fields.push_back({"tier", std::string(extension.tier->name)});
  if (extension.vm) fields.push_back({"vm", std::string(jitdump::read_vm(*extension.vm).name)});
  if (extension.interpreter) {
    const size_t count = jitdump::read_interpreter_layout(*extension.interpreter).ranges.size();
    fields.push_back({"interpreter_ranges", uint64_t{count}});
  }
  if (extension.methods) {
    std::vector<jitdump::InterpretedMethod> methods;
    std::vector<std::string_view> files;
    jitdump::read_methods(*extension.methods, 0, methods, files);
    fields.push_back({"interpreted_methods", uint64_t{methods.size()}});
    if (!methods.empty()) fields.push_back({"first_method", std::string(methods[0].name)});
  }
  if (extension.thread_name) {
    const jitdump::ThreadName thread = jitdump::read_thread_name(*extension.thread_name, 0);
    fields.insert(fields.end(), {{"tid", thread.tid}, {"thread_name", std::string(thread.name)}});
  }
  if (extension.not_for_perf) fields.push_back({"not_for_perf", uint64_t{1}});
}

Fields fields_of(const jitdump::DebugInfo& info) {
  Fields fields = {{"code_addr", hex(info.code_addr)}, {"nr_entry", info.entry_count}};
  const std::optional<jitdump::Extension> extension = jitdump::read_extension(info.trailer);
  if (!extension) return fields;
  fields.push_back({"extension_version", extension->version});
  if (extension->unloaded_code_index) {
    fields.push_back({"unloaded_code_index", *extension->unloaded_code_index});
  }
  if (extension->moved_to_code_index) {
    fields.push_back({"moved_to_code_index", *extension->moved_to_code_index});
  }
  if (extension->reported_time) fields.push_back({"reported_at", *extension->reported_time});
  if (extension->kind) fields.push_back({"code_kind", std::string(name_of(*extension->kind))});
  if (extension->inline_stacks) {
    fields.push_back({"inline_stacks_size", uint64_t{extension->inline_stacks->remaining()}});
  }
  if (extension->loss_errno) fields.push_back({"loss_errno", *extension->loss_errno});
  add_vm_facts(*extension, fields);
  return fields;
}

Fields fields_of(const jitdump::UnwindingInfo& info) {
  return {{"unwinding_size", uint64_t{info.eh_frame.size() + info.eh_frame_hdr.size()}},
          {"eh_frame_hdr_size", uint64_t{info.eh_frame_hdr.size()}},
          {"mapped_size", info.mapped_size}};
}

Fields fields_of(const RecordReader& records, const Record& record) {
  try {
    switch (record.kind) {
      case RecordKind::kLoad:
        return fields_of(records.load(record), records.header().format);
      case RecordKind::kMove:
        return fields_of(records.move(record));
      case RecordKind::kDebugInfo:
        return fields_of(records.debug_info(record));
      case RecordKind::kUnwindingInfo:
        return fields_of(records.unwinding_info(record));
      case RecordKind::kUnload:
        return {{"vma", hex(records.unloaded_vma(record))}};
      case RecordKind::kUnknown:
        return {{"id", record.id}};
      case RecordKind::kClose:
        break;
    }
  } catch (const Error& error) {
    return {{"damage", error.what()}};
  }
  return {};
}

}  // namespace

void print_records(const jitdump::Dump& dump, OutputFile& out) {
  out.print("{:>10} {:>8} {:>18}  {:<14}  {}\n", "offset", "size", "time", "kind", "fields");
  RecordReader records = dump.records();
  while (const std::optional<Record> record = records.next()) {
    const Fields fields = fields_of(records, *record);
    out.print("{:>#10x} {:>8} {:>18}  {:<{}}", record->file_offset, record->size,
              time_text(dump.header().clock, record->timestamp), name_of(record->kind),
              fields.empty() ? 1 : 15);
    for (const Field& field : fields) {
      const auto* text = std::get_if<std::string>(&field.value);
      out.print(" {}={}", field.name,
                text != nullptr ? printable(*text) : std::to_string(std::get<0>(field.value)));
    }
    out.put('\n');
  }
}

void write_records(const jitdump::Dump& dump, JsonWriter& json) {
  json.key("records").begin_array();
  RecordReader records = dump.records();
  while (const std::optional<Record> record = records.next()) {
    json.begin_object().field("offset", record->file_offset).field("size", record->size);
    json.field("timestamp", record->timestamp).field("kind", name_of(record->kind));
    for (const Field& field : fields_of(records, *record)) {
      std::visit([&](const auto& value) { json.field(field.name, value); }, field.value);
    }
    json.end_object();
  }
  json.end_array();
}

}  // namespace jitagent::inspect
