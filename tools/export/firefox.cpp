// From an attributed profile to the Firefox Profiler's.
#include <algorithm>
#include <array>
#include <unordered_map>

#include "tools/base/error.h"
#include "tools/export/firefox/profile_builder.h"
#include "tools/export/formats.h"
#include "tools/export/source_path.h"

namespace jitagent::exporter {
namespace {

using firefox::Color;
using profile::Category;
using profile::Table;

// Threads that show at first; the rest are a click away.
constexpr size_t kMaxShownThreads = 12;
constexpr uint64_t kMinShownPercent = 1;

// In the order of CodeKind.
constexpr Color kColors[kCodeKindCount] = {
    Color::kGreen, Color::kMagenta, Color::kLightBlue, Color::kYellow, Color::kBrown,
    Color::kBlue,  Color::kOrange,  Color::kPurple,    Color::kRed,    Color::kGrey};

uint64_t interval_ns(const profile::Event& event) {
  if (event.is_time() && mean_period(event) > 0) return mean_period(event);
  if (event.frequency_hz > 0) return std::max<uint64_t>(1, 1'000'000'000 / event.frequency_hz);
  return firefox::Meta().interval_ns;
}

firefox::CpuUnit cpu_unit(const profile::Event& event) {
  if (event.is_time()) return firefox::CpuUnit::kNanoseconds;
  // Not stalled-cycles-frontend and the like.
  const bool is_cycles = event.name.starts_with("cycles") || event.name.starts_with("cpu-cycles") ||
                         event.name.find("/cycles") != std::string::npos;
  return is_cycles ? firefox::CpuUnit::kCycles : firefox::CpuUnit::kNone;
}

firefox::Meta meta_of(const profile::Profile& profile) {
  const profile::Event event = sampled_event(profile);
  firefox::Meta meta;
  meta.product = title_of(profile);
  meta.arguments = profile.command_line;
  meta.operating_system = "Linux " + profile.os_release;
  meta.start_unix_ns = profile.start_unix_ns.value_or(0);
  meta.duration_ns = profile.end_ns - profile.start_ns;
  meta.interval_ns = interval_ns(event);
  meta.cpu_unit = cpu_unit(event);
  meta.has_weights = has_uneven_periods(profile);
  meta.details = {{"Event", event.name},
                  {"Host", profile.host},
                  {"Unresolved samples", std::to_string(profile.diagnosis.unresolved)},
                  {"Lost samples", std::to_string(profile.diagnosis.lost)}};
  for (const profile::Warning& warning : profile.diagnosis.warnings) {
    meta.details.emplace_back("Warning", note_of(warning));
  }
  return meta;
}

firefox::MarkerType code_marker(std::string name, std::string description) {
  using Field = firefox::MarkerField;
  return {std::move(name),
          std::move(description),
          "{marker.data.function}",
          {{"function", "Function", Field::Format::kString},
           {"address", "Address", Field::Format::kHexadecimal},
           {"size", "Size", Field::Format::kBytes},
           {"tier", "Tier", Field::Format::kString}}};
}

// Returns `slot`, which `make` fills on first use.
template <typename Handle, typename Make>
Handle once(Handle& slot, Make make) {
  if (slot == Handle::kNone) slot = make();
  return slot;
}

class Converter {
 public:
  Converter(const profile::Profile& profile, const Options& options)
      : profile_(profile),
        builder_(meta_of(profile)),
        libraries_(profile.images.size(), firefox::LibraryHandle::kNone),
        sources_(profile.files.size(), firefox::SourceHandle::kNone),
        symbols_(profile.symbols.size(), firefox::SymbolHandle::kNone),
        names_(profile.functions.size(), firefox::StringHandle::kNone),
        functions_(profile.functions.size(), firefox::FunctionHandle::kNone) {
    add_categories();
    add_sources(options.source_paths);
    add_threads();
    show_busy_threads();
    add_samples();
    add_code_events();
    add_warnings();
  }

  const firefox::ProfileBuilder& result() const { return builder_; }

 private:
  uint64_t since_start(uint64_t time_ns) const { return time_ns - profile_.start_ns; }

  firefox::Lifetime lifetime(uint64_t start_ns, std::optional<uint64_t> end_ns) const {
    return {since_start(start_ns), end_ns ? std::optional(since_start(*end_ns)) : std::nullopt};
  }

  firefox::CategoryHandle category(Category of, profile::TierId tier) const {
    return categories_[static_cast<size_t>(kind_of(profile_, of, tier))];
  }

  void add_categories() {
    for (size_t index = 0; index < kCodeKindCount; ++index) {
      const auto kind = static_cast<CodeKind>(index);
      categories_[index] =
          kind == CodeKind::kUnknown
              ? firefox::ProfileBuilder::kOtherCategory
              : builder_.add_category({std::string(label_of(kind)), kColors[index]});
    }
  }

  void add_sources(const std::vector<std::string>& roots) {
    Table<profile::FileId, uint8_t> is_listed(profile_.files.size());
    std::vector<profile::FileId> ids;
    std::vector<std::string> paths;
    for (const profile::Frame& frame : profile_.frames) {
      const profile::FileId id = profile_.functions[frame.function].file;
      if (id == profile::FileId::kNone || std::exchange(is_listed[id], 1) != 0) continue;
      ids.push_back(id);
      paths.push_back(profile_.files[id]);
    }
    std::vector<std::optional<std::string>> texts = find_sources(roots, paths);
    if (!roots.empty() && std::none_of(texts.begin(), texts.end(), [](auto& t) { return t; })) {
      print_warning("--source-path holds none of the profile's source files",
                    paths.empty() ? "The profile names no file: its code has no line tables."
                                  : fmt::format("The profile has files such as {}.", paths.back()));
    }
    for (size_t index = 0; index < ids.size(); ++index) {
      sources_[ids[index]] =
          builder_.add_source({builder_.add_string(paths[index]), std::move(texts[index])});
    }
  }

  void add_threads() {
    for (const profile::Process& process : profile_.processes) {
      processes_.add(builder_.add_process(process.pid, process.name,
                                          lifetime(process.start_ns, process.end_ns)));
    }
    for (const profile::Thread& thread : profile_.threads) {
      threads_.add(builder_.add_thread(processes_[thread.process], thread.tid, thread.name,
                                       lifetime(thread.start_ns, thread.end_ns)));
    }
    // The front end refuses a profile without threads.
    if (processes_.empty()) builder_.add_process(0, title_of(profile_), {});
  }

  void show_busy_threads() {
    if (threads_.empty()) return;
    builder_.show_thread(threads_[busiest_thread(profile_)]);
    const auto samples = [this](profile::ThreadId id) { return profile_.threads[id].sample_count; };
    std::vector<profile::ThreadId> busy;
    for (const profile::ThreadId id : profile_.threads.ids()) {
      if (100 * samples(id) >= kMinShownPercent * profile_.samples.size()) busy.push_back(id);
    }
    std::stable_sort(busy.begin(), busy.end(),
                     [&](auto a, auto b) { return samples(a) > samples(b); });
    busy.resize(std::min(busy.size(), kMaxShownThreads));
    for (const profile::ThreadId id : busy) builder_.show_thread(threads_[id]);
  }

  void add_samples() {
    // Frames and stacks keep their numbers.
    for (const profile::Frame& frame : profile_.frames) add_frame(frame);
    builder_.reserve_stacks(profile_.stacks.size());
    for (const profile::Stack& stack : profile_.stacks) {
      builder_.add_stack(static_cast<firefox::StackHandle>(stack.caller),
                         static_cast<firefox::FrameHandle>(stack.frame));
    }
    // The front end has no unit for events, so weights are scaled to add up to the samples.
    const double weight_per_event =
        static_cast<double>(profile_.samples.size()) /
        static_cast<double>(std::max<uint64_t>(1, sampled_event(profile_).total_period));
    for (const profile::Sample& sample : profile_.samples) {
      const auto stack = static_cast<firefox::StackHandle>(sample.stack);
      const bool is_waiting = sample.state == profile::ThreadState::kWaiting;
      builder_.add_sample(
          threads_[sample.thread], since_start(sample.time_ns), is_waiting ? waiting(stack) : stack,
          is_waiting ? 0 : sample.period,
          static_cast<float>(static_cast<double>(sample.period) * weight_per_event));
    }
  }

  // A sample has no state in this format, but it takes the category of its innermost frame.
  firefox::StackHandle waiting(firefox::StackHandle stack) {
    const firefox::FrameHandle frame = once(waiting_frame_, [&] {
      return builder_.add_frame({builder_.add_function({builder_.add_string("[waiting]")}),
                                 builder_.add_category({"Waiting", Color::kDarkGrey})});
    });
    const auto entry = waiting_stacks_.try_emplace(stack, firefox::StackHandle::kNone).first;
    return once(entry->second, [&] { return builder_.add_stack(stack, frame); });
  }

  void add_frame(const profile::Frame& frame) {
    firefox::Frame row;
    row.function = function(frame.function);
    row.category = category(frame.category, frame.tier);
    if (frame.tier != profile::TierId::kNone) {
      row.subcategory = builder_.add_subcategory(row.category, tier_name(profile_, frame.tier));
    }
    row.line = line_in_function(profile_, frame);
    row.inline_depth = std::min<uint16_t>(frame.inline_depth, UINT8_MAX);
    if (frame.address <= firefox::kMaxAddress) {
      row.address = static_cast<int32_t>(frame.address);
      if (frame.symbol != profile::SymbolId::kNone) row.symbol = symbol(frame.symbol);
    }
    builder_.add_frame(row);
  }

  firefox::StringHandle name(profile::FunctionId id) {
    return once(names_[id], [&] { return builder_.add_string(function_name(profile_, id)); });
  }

  firefox::FunctionHandle function(profile::FunctionId id) {
    return once(functions_[id], [&] {
      const profile::Function& from = profile_.functions[id];
      const bool has_file = from.file != profile::FileId::kNone;
      return builder_.add_function({name(id), library(from.image),
                                    has_file ? sources_[from.file] : firefox::SourceHandle::kNone,
                                    profile_.images[from.image].kind == profile::ImageKind::kJit});
    });
  }

  firefox::SymbolHandle symbol(profile::SymbolId id) {
    return once(symbols_[id], [&] {
      const profile::Symbol& from = profile_.symbols[id];
      const uint64_t size = from.size <= firefox::kMaxAddress ? from.size : 0;
      return builder_.add_symbol({library(from.image), name(from.function),
                                  static_cast<uint32_t>(from.address),
                                  static_cast<uint32_t>(size)});
    });
  }

  firefox::LibraryHandle library(profile::ImageId id) {
    return once(libraries_[id], [&] {
      const profile::Image& from = profile_.images[id];
      return builder_.add_library({from.name, from.path, profile_.architecture, from.build_id});
    });
  }

  // A dump does not say which thread a body was compiled for, so markers go to the main thread.
  void add_code_events() {
    const auto load =
        builder_.add_marker_type(code_marker("Code load", "Generated code became ready to run."));
    const auto unload = builder_.add_marker_type(
        code_marker("Code unload", "Generated code was freed or overwritten."));
    Table<profile::ProcessId, firefox::CounterHandle> counters(profile_.processes.size(),
                                                               firefox::CounterHandle::kNone);
    for (const profile::CodeEvent& event : profile_.code_events) {
      const firefox::ProcessHandle process = processes_[event.process];
      const bool is_load = event.kind == profile::CodeEvent::Kind::kLoad;
      const uint64_t time_ns = since_start(event.time_ns);
      builder_.add_marker(builder_.main_thread(process), is_load ? load : unload,
                          category(event.category, event.tier), time_ns,
                          {name(event.function), event.runtime_addr, event.size,
                           builder_.add_string(tier_name(profile_, event.tier))});
      const firefox::CounterHandle counter = once(counters[event.process], [&] {
        return builder_.add_counter({process, "JIT code", "The size of live generated code"});
      });
      builder_.change_counter(counter, time_ns,
                              static_cast<int64_t>(is_load ? event.size : -event.size));
    }
  }

  // The info panel has them too, but few people open that. These show in the selected thread's
  // track.
  void add_warnings() {
    if (threads_.empty() || profile_.diagnosis.warnings.empty()) return;
    const auto type = builder_.add_marker_type({.name = "Warning",
                                                .description = "The profile may mislead.",
                                                .label = "{marker.data.text}",
                                                .fields = {{"text", "Text"}},
                                                .track = firefox::MarkerTrack::kThread});
    for (const profile::Warning& warning : profile_.diagnosis.warnings) {
      builder_.add_marker(threads_[busiest_thread(profile_)], type,
                          firefox::ProfileBuilder::kOtherCategory, 0,
                          {builder_.add_string(note_of(warning))});
    }
  }

  const profile::Profile& profile_;
  firefox::ProfileBuilder builder_;
  std::array<firefox::CategoryHandle, kCodeKindCount> categories_{};
  firefox::FrameHandle waiting_frame_ = firefox::FrameHandle::kNone;
  std::unordered_map<firefox::StackHandle, firefox::StackHandle> waiting_stacks_;
  Table<profile::ImageId, firefox::LibraryHandle> libraries_;
  Table<profile::FileId, firefox::SourceHandle> sources_;
  Table<profile::SymbolId, firefox::SymbolHandle> symbols_;
  Table<profile::FunctionId, firefox::StringHandle> names_;
  Table<profile::FunctionId, firefox::FunctionHandle> functions_;
  Table<profile::ProcessId, firefox::ProcessHandle> processes_;
  Table<profile::ThreadId, firefox::ThreadHandle> threads_;
};

}  // namespace

void write_firefox(const profile::Profile& profile, const Options& options, Sink& out) {
  Converter(profile, options).result().write_json(out);
  warn_if_too_large(out.bytes_written(), options);
}

}  // namespace jitagent::exporter
