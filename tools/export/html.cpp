// The flame graph page. The profile travels in it gzipped and in base64, so no name can ever be
// taken for markup. page/profile.js describes the data.
#include <array>
#include <protozero/varint.hpp>
#include <tuple>

#include "tools/base/json_writer.h"
#include "tools/export/encoders.h"
#include "tools/export/formats.h"
#include "tools/export/page/page.h"
#include "tools/export/stack_walk.h"

namespace jitagent::exporter {
namespace {

using Profiles = std::span<const profile::Profile* const>;

// In the order of CodeKind. The page's colours go by these names.
constexpr std::string_view kKindKeys[kCodeKindCount] = {
    "compiled", "baseline", "inlined",  "interpreter", "stub",
    "native",   "gc",       "compiler", "kernel",      "unknown"};
// In the order of Unit.
constexpr std::string_view kUnitKeys[] = {"events", "cpu", "wall"};

constexpr uint64_t kNsPerMs = 1'000'000;

// Calls visit(index of the profile, id) for each function that has a frame.
template <typename Visit>
void for_each_function(Profiles profiles, Visit visit) {
  for (size_t side = 0; side < profiles.size(); ++side) {
    std::vector<bool> seen(profiles[side]->functions.size());
    for (const profile::Frame& frame : profiles[side]->frames) {
      if (seen[profile::index_of(frame.function)]) continue;
      seen[profile::index_of(frame.function)] = true;
      visit(side, frame.function);
    }
  }
}

// The functions of all the profiles, in order of their names. A method is one box, in whichever
// processes it ran.
class PageFunctions {
 public:
  struct Row {
    std::string name;
    std::string_view short_name;
    std::string_view file;
    std::string_view module;
  };

  explicit PageFunctions(Profiles profiles) {
    // A comparison goes by names alone, since folded stacks have no modules.
    std::vector<std::pair<std::string, std::string_view>> keys;
    for_each_function(profiles, [&](size_t side, profile::FunctionId id) {
      const std::string_view module = profile::identity_of(*profiles[side], id).first;
      keys.emplace_back(function_name(*profiles[side], id), profiles.size() == 1 ? module : "");
    });
    Ranking ranking(keys);
    for (auto& key : ranking.distinct) rows_.push_back({std::move(key.first), {}, {}, {}});
    for (const profile::Profile* profile : profiles)
      rows_of_.emplace_back(profile->functions.size());
    auto rank = ranking.ranks.begin();
    for_each_function(profiles, [&](size_t side, profile::FunctionId id) {
      rows_of_[side][id] = *rank;
      describe(rows_[*rank++], *profiles[side], id);
    });
  }

  const std::vector<Row>& rows() const { return rows_; }
  uint32_t row_of(size_t side, profile::FunctionId id) const { return rows_of_[side][id]; }

 private:
  // Of several descriptions the greatest is kept, whatever their order. An empty one never wins.
  static void describe(Row& row, const profile::Profile& profile, profile::FunctionId id) {
    const profile::Function& function = profile.functions[id];
    const profile::Image& image = profile.images[function.image];
    row.short_name = std::max<std::string_view>(row.short_name, function.short_name);
    if (function.file != profile::FileId::kNone) {
      row.file = std::max<std::string_view>(row.file, profile.files[function.file]);
    }
    if (image.kind != profile::ImageKind::kJit) {
      row.module = std::max(row.module, profile::module_of(image));
    }
  }

  std::vector<Row> rows_;
  std::vector<profile::Table<profile::FunctionId, uint32_t>> rows_of_;
};

template <typename Rows, typename Getter>
void write_column(JsonWriter& json, std::string_view name, const Rows& rows, Getter get) {
  json.key(name).begin_array();
  for (const auto& row : rows) json.value(get(row));
  json.end_array();
}

// One profile's frames, stacks and samples, as unsigned LEB128 numbers.
class PageRecording {
 public:
  PageRecording(const profile::Profile& profile, Sink& out)
      : profile_(profile), out_(out), is_weighted_(has_uneven_periods(profile)) {
    std::vector<std::string_view> names{""};
    for (const profile::Tier& tier : profile.tiers) names.emplace_back(tier.name);
    // Tiers that only code events have are left out, as those are not always loaded.
    std::vector<std::string_view> used(names.size());
    for (const profile::Frame& frame : profile.frames)
      used[slot(frame.tier)] = names[slot(frame.tier)];
    tiers_.emplace(used);
  }

  void write_numbers(const PageFunctions& functions, size_t side) {
    const std::vector<uint32_t> labels = write_frames(functions, side);
    write_samples(write_stacks(labels));
    out_.write({numbers_.data(), used_});
  }

  void write_description(JsonWriter& json) const {
    const profile::Event event = sampled_event(profile_);
    json.begin_object().field("title", title_of(profile_)).field("event", event.name);
    json.field("unit", kUnitKeys[static_cast<size_t>(event.unit)]);
    json.field("period", mean_period(event)).field("weighted", is_weighted_);
    json.field("milliseconds", (profile_.end_ns - profile_.start_ns) / kNsPerMs + 1);
    json.field("frameCount", frame_count_).field("stackCount", stack_count_);
    json.field("sampleCount", profile_.samples.size());
    write_column(json, "tiers", tiers_->distinct, [](std::string_view name) { return name; });
    write_column(json, "warnings", profile_.diagnosis.warnings, note_of);
    json.key("threads").begin_array();
    for (const profile::Thread& thread : profile_.threads) {
      const profile::Process& process = profile_.processes[thread.process];
      json.begin_object().field("name", thread.name).field("tid", thread.tid);
      json.field("process", process.name).field("pid", process.pid).end_object();
    }
    json.end_array().end_object();
  }

 private:
  static size_t slot(profile::TierId tier) {
    return tier == profile::TierId::kNone ? 0 : profile::index_of(tier) + 1;
  }

  void put(uint64_t number) {
    if (used_ + protozero::max_varint_length > numbers_.size()) {
      out_.write({numbers_.data(), std::exchange(used_, 0)});
    }
    used_ += protozero::add_varint_to_buffer(&numbers_[used_], number);
  }

  // Returns the page's number for each of the profile's frames.
  std::vector<uint32_t> write_frames(const PageFunctions& functions, size_t side) {
    std::vector<std::tuple<uint32_t, uint32_t, CodeKind, uint8_t>> keys;
    keys.reserve(profile_.frames.size());
    for (const profile::Frame& frame : profile_.frames) {
      keys.emplace_back(
          functions.row_of(side, frame.function), line_in_function(profile_, frame),
          kind_of(profile_, frame.category, frame.tier),
          is_interpreter_itself(profile_, frame) ? 0 : tiers_->ranks[slot(frame.tier)]);
    }
    Ranking frames(keys);
    frame_count_ = frames.distinct.size();
    uint32_t previous = 0;
    for (const auto& [function, line, kind, tier] : frames.distinct) {
      put(function - std::exchange(previous, function));
      put(line);
      put(static_cast<uint64_t>(kind));
      put(tier);
    }
    return std::move(frames.ranks);
  }

  // Returns the page's stack for each sample.
  std::vector<uint32_t> write_stacks(const std::vector<uint32_t>& labels) {
    std::vector<uint32_t> stacks(profile_.samples.size());
    uint32_t callee_depth = 0;
    for (StackWalk walk(profile_, labels); walk.next(); ++stack_count_) {
      const uint32_t returns = callee_depth - walk.depth();
      put(2 * uint64_t{walk.label()} + (returns > 0));
      if (returns > 0) put(returns);
      callee_depth = walk.depth() + 1;
      for (const uint32_t sample : walk.samples()) stacks[sample] = stack_count_;
    }
    return stacks;
  }

  void write_samples(const std::vector<uint32_t>& stacks) {
    for (const uint32_t stack : stacks) put(stack);
    for (const profile::Sample& sample : profile_.samples) {
      put(2 * profile::index_of(sample.thread) + (sample.state == profile::ThreadState::kWaiting));
    }
    uint64_t previous_ms = 0;
    for (const profile::Sample& sample : profile_.samples) {
      const uint64_t time_ms = (sample.time_ns - profile_.start_ns) / kNsPerMs;
      put(time_ms - std::exchange(previous_ms, time_ms));
    }
    if (!is_weighted_) return;
    for (const profile::Sample& sample : profile_.samples) put(sample.period);
  }

  const profile::Profile& profile_;
  Sink& out_;
  bool is_weighted_;
  std::optional<Ranking<std::string_view>> tiers_;
  size_t frame_count_ = 0;
  uint32_t stack_count_ = 0;
  std::array<char, 4096> numbers_{};
  size_t used_ = 0;
};

void write_page_data(Profiles profiles, Sink& out) {
  const PageFunctions functions(profiles);
  std::vector<PageRecording> recordings;
  for (size_t side = 0; side < profiles.size(); ++side) {
    recordings.emplace_back(*profiles[side], out).write_numbers(functions, side);
  }
  // The description comes last, since it counts the stacks.
  out.put('\n');
  JsonWriter json(out);
  json.begin_object().key("kinds").begin_array();
  for (size_t kind = 0; kind < kCodeKindCount; ++kind) {
    json.begin_object().field("key", kKindKeys[kind]);
    json.field("label", label_of(static_cast<CodeKind>(kind))).end_object();
  }
  json.end_array().key("functions").begin_object();
  write_column(
      json, "name", functions.rows(), [](auto& row) -> auto& { return row.name; });
  write_column(json, "short", functions.rows(), [](auto& row) { return row.short_name; });
  write_column(json, "file", functions.rows(), [](auto& row) { return row.file; });
  write_column(json, "module", functions.rows(), [](auto& row) { return row.module; });
  json.end_object().key("recordings").begin_array();
  for (const PageRecording& recording : recordings) recording.write_description(json);
  json.end_array().end_object();
}

void write_page(Profiles profiles, const Options& options, Sink& out) {
  out.write(kPageBeforeProfile);
  Base64Sink base64(out);
  GzipSink gzip(base64);
  write_page_data(profiles, gzip);
  gzip.finish();
  base64.finish();
  out.write(kPageAfterProfile);
  warn_if_too_large(gzip.bytes_written(), options);
}

}  // namespace

void write_html(const profile::Profile& profile, const Options& options, Sink& out) {
  write_page(std::array{&profile}, options, out);
}

void write_difference_html(const profile::Profile& before, const profile::Profile& after,
                           Sink& out) {
  write_page(std::array{&before, &after}, {}, out);
}

}  // namespace jitagent::exporter
