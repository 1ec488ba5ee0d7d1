#include "tools/base/json_writer.h"
#include "tools/report/cost_table.h"

namespace jitagent::report {
namespace {

void write_row(const CostTable& table, const Row& row, Grouping by, JsonWriter& json) {
  json.begin_object()
      .field("samples", row.self.samples)
      .field("period", row.self.period)
      .field("percent", rounded_percent(table.percent_of(row.self)))
      .field("total_samples", row.total.samples)
      .field("total_period", row.total.period)
      .field("total_percent", rounded_percent(table.percent_of(row.total)))
      .field("application", row.application);
  if (by == Grouping::kThread || by == Grouping::kProcess) {
    json.field("pid", row.pid);
  } else if (by == Grouping::kTier) {
    json.field("tier", row.tier);
  } else {
    json.field("image", row.image);
  }
  if (by == Grouping::kThread) json.field("tid", row.tid).field("thread", row.thread);
  if (by == Grouping::kSymbol || by == Grouping::kLine) {
    json.field("symbol", row.symbol)
        .field("inlined_samples", row.self.samples_in(Execution::kInlined))
        .field("total_inlined_samples", row.total.samples_in(Execution::kInlined))
        .field("compiled_samples", row.self.samples_in(Execution::kCompiled))
        .field("total_compiled_samples", row.total.samples_in(Execution::kCompiled))
        .field("interpreted_samples", row.self.samples_in(Execution::kInterpreted))
        .field("total_interpreted_samples", row.total.samples_in(Execution::kInterpreted))
        .key("file");
    row.file.empty() ? json.null() : json.value(row.file);
  }
  if (by == Grouping::kLine) row.line == 0 ? json.key("line").null() : json.field("line", row.line);
  json.end_object();
}

void write_reasons(const char* key, const std::vector<profile::Reason>& reasons, JsonWriter& json) {
  json.key(key).begin_object();
  for (const profile::Reason& reason : reasons) json.field(reason.code, reason.samples);
  json.end_object();
}

}  // namespace

void write_diagnosis(const profile::Diagnosis& diagnosis, JsonWriter& json) {
  json.key("diagnosis")
      .begin_object()
      .field("read", diagnosis.read)
      .field("attributed", diagnosis.attributed)
      .field("unresolved", diagnosis.unresolved)
      .field("skipped", diagnosis.skipped)
      .field("late", diagnosis.late)
      .field("doubtful", diagnosis.doubtful)
      .field("lost", diagnosis.lost)
      .field("unsampled", diagnosis.unsampled);
  write_reasons("doubtful_reasons", diagnosis.doubtful_reasons, json);
  write_reasons("unresolved_reasons", diagnosis.unresolved_reasons, json);
  write_reasons("skipped_reasons", diagnosis.skipped_reasons, json);
  json.field("unwound", diagnosis.unwound).field("unwound_to_root", diagnosis.unwound_to_root);
  write_reasons("short_stack_reasons", diagnosis.short_stack_reasons, json);
  json.field("missing_callers", diagnosis.missing_callers)
      .field("interpreted_frames", diagnosis.interpreted_frames)
      .field("interpreted_frames_unnamed", diagnosis.interpreted_frames_unnamed);
  json.key("warnings").begin_array();
  for (const profile::Warning& warning : diagnosis.warnings) {
    json.begin_object()
        .field("code", warning.code)
        .field("text", warning.text)
        .field("cure", warning.cure)
        .end_object();
  }
  json.end_array().end_object();
}

void write_json(const profile::Profile& profile, const Options& options, OutputFile& out) {
  JsonWriter json(out);
  json.begin_object().field("duration_ns", profile.end_ns - profile.start_ns);
  json.key("events").begin_array();
  for (const CostTable& table : make_tables(profile, options)) {
    json.begin_object()
        .field("name", table.event->name)
        .field("samples", table.event->sample_count)
        .field("period", table.event->total_period)
        .field("omitted_rows", table.omitted_rows);
    json.key("rows").begin_array();
    for (const Row& row : table.rows) write_row(table, row, options.by, json);
    json.end_array().end_object();
  }
  json.end_array();
  write_diagnosis(profile.diagnosis, json);
  json.end_object();
}

}  // namespace jitagent::report
