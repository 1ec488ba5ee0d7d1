#include "tools/annotate/annotation.h"
#include "tools/report/report.h"

namespace jitagent::annotate {
namespace {

// JavaScript's numbers cannot hold every address.
std::string address_text(uint64_t address) {
  return fmt::format("{:#x}", address);
}

void write_cost(const report::Cost& cost, const profile::Event& event, JsonWriter& json) {
  json.field("samples", cost.samples)
      .field("period", cost.period)
      .field("percent", report::rounded_percent(percent_of(cost, event)));
}

void write_instruction(const ListedInstruction& listed, const profile::Event& event,
                       const SourceTexts& texts, JsonWriter& json) {
  const Instruction& instruction = listed.instruction;
  json.begin_object().field("offset", instruction.offset).field("size", instruction.size);
  write_cost(listed.cost, event, json);
  json.key("mnemonic");
  instruction.mnemonic.empty() ? json.null() : json.value(instruction.mnemonic);
  const std::string target = instruction.target ? address_text(*instruction.target) : "";
  json.field("operands", instruction.operands + target);
  if (!listed.target_name.empty()) json.field("target", listed.target_name);
  json.key("source").begin_array();
  for (const profile::SourcePosition& position : listed.source) {
    json.begin_object().field("symbol", position.function).key("file");
    position.file.empty() ? json.null() : json.value(position.file);
    position.line == 0 ? json.key("line").null() : json.field("line", position.line);
    if (const std::string_view text = text_at(texts, position); !text.empty())
      json.field("text", text);
    json.end_object();
  }
  json.end_array().end_object();
}

void write_region(const profile::Profile& profile, const Region& region, const SourceTexts& texts,
                  JsonWriter& json) {
  const profile::Event& event = report::only_event(profile);
  const profile::Symbol& symbol = profile.symbols[region.symbol];
  json.begin_object()
      .field("symbol", profile.functions[symbol.function].name)
      .field("image", profile.images[symbol.image].name)
      .field("tier", region.tier)
      .field("body_address", address_text(region.body_addr))
      .field("body_size", symbol.size)
      .field("body_samples", region.body_cost.samples);
  write_cost(region.cost, event, json);
  json.key("loops").begin_array();
  for (const Loop& loop : region.loops) {
    json.begin_object()
        .field("first_offset", region.instructions[loop.first].instruction.offset)
        .field("last_offset", region.instructions[loop.last].instruction.offset)
        .end_object();
  }
  json.end_array().key("instructions").begin_array();
  for (const ListedInstruction& listed : region.instructions)
    write_instruction(listed, event, texts, json);
  json.end_array().end_object();
}

}  // namespace

void write_json(const profile::Profile& profile, const Annotation& annotation,
                const SourceTexts& texts, Sink& out) {
  const profile::Event& event = report::only_event(profile);
  JsonWriter json(out);
  json.begin_object()
      .field("event", event.name)
      .field("samples", event.sample_count)
      .field("period", event.total_period)
      .key("method");
  annotation.method.empty() ? json.null() : json.value(annotation.method);
  json.field("chosen_samples", annotation.chosen.samples)
      .field("interpreted_samples", annotation.interpreted.samples)
      .field("samples_without_code", annotation.without_code.samples);
  json.key("regions").begin_array();
  for (const Region& region : annotation.regions) write_region(profile, region, texts, json);
  json.end_array();
  report::write_diagnosis(profile.diagnosis, json);
  json.end_object();
}

}  // namespace jitagent::annotate
