// The JSON form of a built profile. Keys keep the format's spelling; a table is an object of
// equally long columns.
#include <algorithm>
#include <charconv>
#include <cmath>
#include <concepts>
#include <functional>

#include "tools/base/json_writer.h"
#include "tools/export/firefox/profile_builder.h"

namespace jitagent::firefox {
namespace {

constexpr int kProcessedVersion = 70;
constexpr int kGeckoVersion = 24;  // required, but read only in unprocessed profiles
constexpr int kLibraryResource = 1;
constexpr int kInstantPhase = 0;
constexpr std::string_view kCounterMarkers = "timeline-memory";

constexpr std::string_view kColorNames[] = {"grey",   "green",   "lightblue", "blue",
                                            "yellow", "orange",  "brown",     "purple",
                                            "red",    "magenta", "darkgrey"};
constexpr std::string_view kFormatNames[] = {"unique-string", "bytes", "hexadecimal"};

// A time; written in milliseconds.
struct Time {
  uint64_t ns;
};

// Some columns spell "none" as -1, the others as null.
template <typename Handle>
int32_t or_minus_one(Handle handle) {
  return static_cast<int32_t>(handle);
}

std::optional<uint32_t> unless_zero(uint32_t number) {
  return number == 0 ? std::nullopt : std::optional(number);
}

std::optional<Time> end_of(const Lifetime& lifetime) {
  return lifetime.end_ns ? std::optional(Time{*lifetime.end_ns}) : std::nullopt;
}

template <typename Value>
void put(JsonWriter& json, const Value& value) {
  if constexpr (std::is_enum_v<Value>) {
    value == Value::kNone ? json.null() : json.value(static_cast<uint32_t>(value));
  } else if constexpr (std::is_same_v<Value, Time>) {
    json.value(static_cast<double>(value.ns) / 1e6);
  } else if constexpr (std::is_null_pointer_v<Value>) {
    json.null();
  } else {
    json.value(value);
  }
}

template <typename Value>
void put(JsonWriter& json, const std::optional<Value>& value) {
  value ? put(json, *value) : put(json, nullptr);
}

template <typename Value>
void put_array(JsonWriter& json, const std::vector<Value>& values) {
  json.begin_array();
  for (const Value& value : values) put(json, value);
  json.end_array();
}

// The longest text of a cell, with its comma.
constexpr size_t kMaxCellSize = 24;

// Columns of numbers are nearly all of a profile. Each of these puts one cell at `to`, and returns
// its end, several times as fast as a JsonWriter.
char* put_cell(char* to, std::nullptr_t) {
  return std::copy_n("null", 4, to);
}

template <std::integral Number>
char* put_cell(char* to, Number number) {
  if constexpr (std::is_same_v<Number, bool>) {
    return number ? std::copy_n("true", 4, to) : std::copy_n("false", 5, to);
  } else {
    return std::to_chars(to, to + kMaxCellSize, number).ptr;
  }
}

template <typename Handle>
requires std::is_enum_v<Handle>
char* put_cell(char* to, Handle handle) {
  return handle == Handle::kNone ? put_cell(to, nullptr)
                                 : put_cell(to, static_cast<uint32_t>(handle));
}

char* put_cell(char* to, Time time) {
  to = put_cell(to, time.ns / 1'000'000);
  *to++ = '.';
  uint32_t rest = time.ns % 1'000'000;
  do {
    *to++ = static_cast<char>('0' + rest / 100'000);
    rest = rest % 100'000 * 10;
  } while (rest != 0);
  return to;
}

template <std::integral Number>
char* put_cell(char* to, std::optional<Number> number) {
  return number ? put_cell(to, *number) : put_cell(to, nullptr);
}

// A JsonWriter, and the sink behind it.
struct Json : JsonWriter {
  explicit Json(Sink& out) : JsonWriter(out), sink(out) {}

  Sink& sink;
};

template <typename Row>
class TableWriter {
 public:
  TableWriter(Json& json, std::string_view name, const std::vector<Row>& rows)
      : json_(json), rows_(rows) {
    json_.key(name).begin_object().field("length", rows_.size());
  }

  // `get` is a member of Row, or a function of one.
  template <typename Getter>
  TableWriter& column(std::string_view name, Getter get) {
    json_.key(name).begin_array();
    if constexpr (requires(char* to, Row row) { put_cell(to, std::invoke(get, row)); }) {
      write_cells(get);
    } else {
      for (const Row& row : rows_) put(json_, std::invoke(get, row));
    }
    json_.end_array();
    return *this;
  }

  template <typename Value>
  TableWriter& constant(std::string_view name, Value value) {
    return column(name, [value](const Row&) { return value; });
  }

  void end() { json_.end_object(); }

 private:
  template <typename Getter>
  void write_cells(Getter& get) {
    char text[4096];
    char* end = text;
    for (const Row& row : rows_) {
      if (end + kMaxCellSize > std::end(text)) {
        json_.sink.write({text, std::exchange(end, text)});
      }
      end = put_cell(end, std::invoke(get, row));
      *end++ = ',';
    }
    if (end != text) json_.sink.write({text, end - 1});
  }

  Json& json_;
  const std::vector<Row>& rows_;
};

}  // namespace

class ProfileWriter {
 public:
  ProfileWriter(const ProfileBuilder& profile, Sink& out) : profile_(profile), json_(out) {}

  void write() {
    json_.begin_object();
    write_meta();
    json_.key("libs").begin_array();
    for (const auto& named : profile_.libraries_) write_library(named.library);
    json_.end_array().key("shared").begin_object();
    write_stacks();
    write_functions();
    write_sources();
    json_.key("stringArray").begin_array();
    for (const std::string& text : profile_.strings_.strings()) json_.value(text);
    json_.end_array().end_object().key("threads").begin_array();
    for (const auto& thread : profile_.threads_) write_thread(thread);
    json_.end_array().key("counters").begin_array();
    for (const auto& counter : profile_.counters_) write_counter(counter);
    json_.end_array().end_object();
  }

 private:
  using Builder = ProfileBuilder;

  const Builder::Process& process(ProcessHandle handle) const {
    return profile_.processes_[static_cast<size_t>(handle)];
  }

  const Builder::NamedMarkerType& type_of(const Builder::Marker& marker) const {
    return profile_.marker_types_[static_cast<size_t>(marker.type)];
  }

  void write_meta() {
    const Meta& meta = profile_.meta_;
    json_.key("meta").begin_object();
    json_.field("version", kGeckoVersion).field("preprocessedProfileVersion", kProcessedVersion);
    json_.field("product", meta.product).field("arguments", meta.arguments);
    json_.field("oscpu", meta.operating_system).field("processType", 0).field("stackwalk", 1);
    put(json_.key("interval"), Time{meta.interval_ns});
    put(json_.key("startTime"), Time{meta.start_unix_ns});
    put(json_.key("profilingStartTime"), Time{0});
    put(json_.key("profilingEndTime"), Time{meta.duration_ns});
    // These keep the front end away from Mozilla's symbol and source servers.
    json_.field("symbolicated", true).field("symbolicationNotSupported", true);
    json_.field("sourceCodeIsNotOnSearchfox", true);
    if (meta.cpu_unit != CpuUnit::kNone) {
      json_.key("sampleUnits").begin_object().field("time", "ms").field("eventDelay", "ms");
      const bool cycles = meta.cpu_unit == CpuUnit::kCycles;
      json_.field("threadCPUDelta", cycles ? "variable CPU cycles" : "ns").end_object();
    }
    if (!profile_.shown_threads_.empty()) {
      put_array(json_.key("initialVisibleThreads"), profile_.shown_threads_);
      put_array(json_.key("initialSelectedThreads"), std::vector{profile_.shown_threads_.front()});
    }
    write_details();
    write_categories();
    json_.key("markerSchema").begin_array();
    for (const auto& named : profile_.marker_types_) write_marker_type(named.type);
    json_.end_array().end_object();
  }

  void write_details() {
    json_.key("extra").begin_array().begin_object().field("label", "Recording");
    json_.key("entries").begin_array();
    for (const auto& [label, text] : profile_.meta_.details) {
      json_.begin_object().field("label", label).field("format", "string");
      json_.field("value", text).end_object();
    }
    json_.end_array().end_object().end_array();
  }

  void write_categories() {
    json_.key("categories").begin_array();
    for (const Category& category : profile_.categories_) {
      json_.begin_object().field("name", category.name);
      json_.field("color", kColorNames[static_cast<size_t>(category.color)]);
      put_array(json_.key("subcategories"), category.subcategories);
      json_.end_object();
    }
    json_.end_array();
  }

  void write_marker_type(const MarkerType& type) {
    json_.begin_object().field("name", type.name).field("description", type.description);
    json_.field("chartLabel", type.label).field("tableLabel", type.label);
    const std::string_view track =
        type.track == MarkerTrack::kCounter ? kCounterMarkers : "timeline-overview";
    put_array<std::string_view>(json_.key("display"), {"marker-chart", "marker-table", track});
    json_.key("fields").begin_array();
    for (const MarkerField& field : type.fields) {
      json_.begin_object().field("key", field.key).field("label", field.label);
      json_.field("format", kFormatNames[static_cast<size_t>(field.format)]).end_object();
    }
    json_.end_array().end_object();
  }

  void write_library(const Library& library) {
    json_.begin_object().field("arch", library.architecture);
    json_.field("name", library.name).field("path", library.path);
    json_.field("debugName", library.name).field("debugPath", library.path);
    json_.field("breakpadId", breakpad_id(library.build_id)).key("codeId");
    library.build_id.empty() ? json_.null() : json_.value(library.build_id);
    json_.end_object();
  }

  void write_stacks() {
    const auto distance_to_caller = [this](const Builder::Stack& stack) -> size_t {
      if (stack.caller == StackHandle::kNone) return 0;
      return &stack - &profile_.stacks_[static_cast<size_t>(stack.caller)];
    };
    TableWriter(json_, "stackTable", profile_.stacks_)
        .column("frame", &Builder::Stack::frame)
        .column("prefixOffset", distance_to_caller)
        .end();

    // An address belongs to the compiled code, whichever function was inlined there.
    const auto library = [this](const Frame& frame) {
      return or_minus_one(frame.symbol != SymbolHandle::kNone
                              ? profile_.symbols_[static_cast<size_t>(frame.symbol)].library
                              : profile_.functions_[static_cast<size_t>(frame.function)].library);
    };
    TableWriter(json_, "frameTable", profile_.frames_)
        .column("address", &Frame::address)
        .column("lib", library)
        .column("inlineDepth", &Frame::inline_depth)
        .column("category", &Frame::category)
        .column("subcategory", &Frame::subcategory)
        .column("func", &Frame::function)
        .column("nativeSymbol", &Frame::symbol)
        .constant("innerWindowID", 0)
        .column("line", [](const Frame& frame) { return unless_zero(frame.line); })
        .constant("column", nullptr)
        .constant("originalLocation", nullptr)
        .end();
  }

  void write_functions() {
    TableWriter(json_, "funcTable", profile_.functions_)
        .column("name", &Function::name)
        .column("isJS", &Function::is_script)
        .constant("relevantForJS", false)
        .column("resource", [](const Function& function) { return or_minus_one(function.library); })
        .column("source", &Function::source)
        .constant("lineNumber", nullptr)
        .constant("columnNumber", nullptr)
        .constant("originalLocation", nullptr)
        .end();
    // Each library is the resource of the same index.
    TableWriter(json_, "resourceTable", profile_.libraries_)
        .column("name", &Builder::NamedLibrary::name)
        .constant("host", nullptr)
        .constant("type", kLibraryResource)
        .end();
    TableWriter(json_, "nativeSymbols", profile_.symbols_)
        .column("libIndex", &Symbol::library)
        .column("address", &Symbol::address)
        .column("name", &Symbol::name)
        .column("functionSize", [](const Symbol& symbol) { return unless_zero(symbol.size); })
        .end();
  }

  void write_sources() {
    TableWriter(json_, "sources", profile_.sources_)
        .constant("id", nullptr)
        .column("filename", &Source::filename)
        .constant("startLine", 1)
        .constant("startColumn", 1)
        .constant("sourceMapURL", nullptr)
        .column("content", &Source::content)
        .end();
    const std::vector<int> no_source_maps;
    TableWriter(json_, "sourceLocationTable", no_source_maps)
        .constant("source", 0)
        .constant("line", 0)
        .constant("column", 0)
        .end();
  }

  void write_thread(const Builder::Thread& thread) {
    const Builder::Process& owner = process(thread.process);
    const bool is_main = &thread == &profile_.threads_[static_cast<size_t>(owner.main_thread)];
    json_.begin_object().field("name", thread.name).field("processName", owner.name);
    json_.field("isMainThread", is_main).field("processType", "default");
    json_.field("pid", owner.unique_id).field("tid", thread.unique_id);
    put(json_.key("processStartupTime"), Time{owner.lifetime.start_ns});
    put(json_.key("processShutdownTime"), end_of(owner.lifetime));
    put(json_.key("registerTime"), Time{thread.lifetime.start_ns});
    put(json_.key("unregisterTime"), end_of(thread.lifetime));
    json_.key("pausedRanges").begin_array().end_array();
    write_samples(thread.samples);
    write_markers(thread.markers);
    json_.end_object();
  }

  void write_samples(const std::vector<Builder::Sample>& samples) {
    // Whole microseconds compress far better, and cut from absolute times they do not drift.
    auto time_delta = [previous_ns = uint64_t{0}](const Builder::Sample& sample) mutable {
      const uint64_t time_ns = sample.time_ns - sample.time_ns % 1000;
      return Time{time_ns - std::exchange(previous_ns, time_ns)};
    };
    TableWriter table(json_, "samples", samples);
    table.column("stack", &Builder::Sample::stack).column("timeDeltas", time_delta);
    if (profile_.meta_.cpu_unit != CpuUnit::kNone) {
      table.column("threadCPUDelta", &Builder::Sample::cpu_delta);
    }
    if (profile_.meta_.has_weights) {
      table.column("weight", [](const Builder::Sample& sample) {
        return std::round(static_cast<double>(sample.weight) * 1e6) / 1e6;
      });
    } else {
      json_.key("weight").null();
    }
    json_.field("weightType", "samples");
    table.end();
  }

  void write_markers(const std::vector<Builder::Marker>& markers) {
    TableWriter table(json_, "markers", markers);
    table.column("name", [this](const Builder::Marker& marker) { return type_of(marker).name; })
        .column("startTime", [](const Builder::Marker& marker) { return Time{marker.time_ns}; })
        .constant("endTime", nullptr)
        .constant("phase", kInstantPhase)
        .column("category", &Builder::Marker::category);
    json_.key("data").begin_array();
    for (const Builder::Marker& marker : markers) {
      const MarkerType& type = type_of(marker).type;
      json_.begin_object().field("type", type.name);
      for (size_t field = 0; field < type.fields.size(); ++field) {
        json_.key(type.fields[field].key);
        std::visit([this](auto value) { put(json_, value); }, marker.values[field]);
      }
      json_.end_object();
    }
    json_.end_array();
    table.end();
  }

  void write_counter(const Builder::Counter& counter) {
    const ByteCounter& about = counter.about;
    json_.begin_object().field("name", about.name).field("category", "Memory");
    json_.field("description", about.description).field("pid", process(about.process).unique_id);
    put(json_.key("mainThreadIndex"), process(about.process).main_thread);
    TableWriter(json_, "samples", counter.changes)
        .column("time", [](const Builder::Change& change) { return Time{change.time_ns}; })
        .column("count", &Builder::Change::delta_bytes)
        .end();
    json_.key("display").begin_object().field("graphType", "line-accumulated");
    json_.field("unit", "bytes").field("color", "green").field("label", about.name);
    json_.field("markerSchemaLocation", kCounterMarkers).field("sortWeight", 0);
    json_.key("tooltipRows").begin_array().begin_object().field("type", "value");
    json_.field("source", "accumulated").field("label", about.name);
    json_.key("format").begin_object().field("unit", "bytes").end_object();
    json_.end_object().end_array().end_object().end_object();
  }

  const ProfileBuilder& profile_;
  Json json_;
};

void ProfileBuilder::write_json(Sink& out) const {
  ProfileWriter(*this, out).write();
}

}  // namespace jitagent::firefox
