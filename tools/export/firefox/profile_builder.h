// Builds a profile in the Firefox Profiler's processed format, version 70.
//
// Every add_ function returns a handle of its own type, so no index can be put in the wrong table.
// Only strings are deduplicated. Times are nanoseconds since the start of the profile.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <variant>
#include <vector>

#include "tools/base/sink.h"
#include "tools/export/string_table.h"

namespace jitagent::firefox {

enum class StringHandle : uint32_t { kNone = UINT32_MAX };
enum class CategoryHandle : uint32_t { kNone = UINT32_MAX };
enum class LibraryHandle : uint32_t { kNone = UINT32_MAX };
enum class SourceHandle : uint32_t { kNone = UINT32_MAX };
enum class SymbolHandle : uint32_t { kNone = UINT32_MAX };
enum class FunctionHandle : uint32_t { kNone = UINT32_MAX };
enum class FrameHandle : uint32_t { kNone = UINT32_MAX };
enum class StackHandle : uint32_t { kNone = UINT32_MAX };
enum class ProcessHandle : uint32_t { kNone = UINT32_MAX };
enum class ThreadHandle : uint32_t { kNone = UINT32_MAX };
enum class MarkerTypeHandle : uint32_t { kNone = UINT32_MAX };
enum class CounterHandle : uint32_t { kNone = UINT32_MAX };

enum class CpuUnit : uint8_t { kNone, kNanoseconds, kCycles };

struct Meta {
  std::string product;
  std::string arguments;
  std::string operating_system;
  uint64_t start_unix_ns = 0;
  uint64_t duration_ns = 0;
  uint64_t interval_ns = 1'000'000;
  CpuUnit cpu_unit = CpuUnit::kNone;
  bool has_weights = false;                                  // false: each sample counts as 1
  std::vector<std::pair<std::string, std::string>> details;  // label and text, for the info panel
};

enum class Color : uint8_t {
  kGrey,
  kGreen,
  kLightBlue,
  kBlue,
  kYellow,
  kOrange,
  kBrown,
  kPurple,
  kRed,
  kMagenta,
  kDarkGrey,
};

struct Category {
  std::string name;
  Color color = Color::kGrey;
  std::vector<std::string> subcategories{"Other"};
};

struct Library {
  std::string name;
  std::string path;
  std::string architecture;
  std::string build_id;  // hex; may be empty
};

struct Source {
  StringHandle filename = StringHandle::kNone;
  std::optional<std::string> content;
};

// The front end keeps addresses, which are relative to their library, in 32 signed bits.
inline constexpr uint64_t kMaxAddress = INT32_MAX;

struct Symbol {
  LibraryHandle library = LibraryHandle::kNone;
  StringHandle name = StringHandle::kNone;
  uint32_t address = 0;
  uint32_t size = 0;  // 0: unknown
};

struct Function {
  StringHandle name = StringHandle::kNone;
  LibraryHandle library = LibraryHandle::kNone;
  SourceHandle source = SourceHandle::kNone;
  bool is_script = false;  // stays when the user hides native frames
};

// Inlined calls are frames of their own, outermost first, with the same address and symbol.
struct Frame {
  FunctionHandle function = FunctionHandle::kNone;
  CategoryHandle category = CategoryHandle::kNone;
  SymbolHandle symbol = SymbolHandle::kNone;
  int32_t address = -1;
  uint32_t line = 0;  // 0: unknown
  uint8_t inline_depth = 0;
  uint8_t subcategory = 0;
};

struct Lifetime {
  uint64_t start_ns = 0;
  std::optional<uint64_t> end_ns;
};

struct MarkerField {
  enum class Format : uint8_t { kString, kBytes, kHexadecimal };

  std::string key;
  std::string label;
  Format format = Format::kString;
};
using MarkerValue = std::variant<StringHandle, uint64_t>;

// Where a marker shows in the timeline.
enum class MarkerTrack : uint8_t { kCounter, kThread };

struct MarkerType {
  std::string name;
  std::string description;
  std::string label;  // may refer to a field as {marker.data.KEY}
  std::vector<MarkerField> fields;
  MarkerTrack track = MarkerTrack::kCounter;
};

// An amount of memory. Its track also shows the markers of its process's main thread.
struct ByteCounter {
  ProcessHandle process = ProcessHandle::kNone;
  std::string name;
  std::string description;
};

class ProfileBuilder {
 public:
  // The grey category that the format requires; it is there from the start.
  static constexpr CategoryHandle kOtherCategory{0};

  explicit ProfileBuilder(Meta meta);

  StringHandle add_string(std::string_view text);
  CategoryHandle add_category(Category category);
  // Finds or adds it.
  uint8_t add_subcategory(CategoryHandle category, std::string_view name);
  LibraryHandle add_library(Library library);
  SourceHandle add_source(Source source);
  SymbolHandle add_symbol(const Symbol& symbol);
  FunctionHandle add_function(const Function& function);
  FrameHandle add_frame(const Frame& frame);
  // `caller` is kNone for a root.
  StackHandle add_stack(StackHandle caller, FrameHandle frame) {
    stacks_.push_back({caller, frame});
    return static_cast<StackHandle>(stacks_.size() - 1);
  }
  void reserve_stacks(size_t count) { stacks_.reserve(count); }

  // Ids may repeat. A process comes with its main thread, which add_thread names when it is given
  // the process's id.
  ProcessHandle add_process(int32_t pid, std::string name, Lifetime lifetime);
  ThreadHandle add_thread(ProcessHandle process, int32_t tid, std::string name, Lifetime lifetime);
  ThreadHandle main_thread(ProcessHandle process) const;
  // If none is shown, the front end chooses. The first one shown is selected.
  void show_thread(ThreadHandle thread);

  // Samples, of a thread and of a counter, must come in order of time. `weight` is in samples.
  void add_sample(ThreadHandle thread, uint64_t time_ns, StackHandle stack, uint64_t cpu_delta,
                  float weight);

  MarkerTypeHandle add_marker_type(MarkerType type);
  // `values` has one entry for each field of the type.
  void add_marker(ThreadHandle thread, MarkerTypeHandle type, CategoryHandle category,
                  uint64_t time_ns, std::initializer_list<MarkerValue> values);

  CounterHandle add_counter(ByteCounter counter);
  void change_counter(CounterHandle counter, uint64_t time_ns, int64_t delta_bytes);

  void write_json(Sink& out) const;

 private:
  friend class ProfileWriter;

  struct Stack {
    StackHandle caller;
    FrameHandle frame;
  };
  struct Sample {
    uint64_t time_ns;
    uint64_t cpu_delta;
    StackHandle stack;
    float weight;
  };
  struct Marker {
    uint64_t time_ns;
    MarkerTypeHandle type;
    CategoryHandle category;
    std::vector<MarkerValue> values;
  };
  struct Process {
    int32_t pid;
    std::string unique_id;
    std::string name;
    Lifetime lifetime;
    ThreadHandle main_thread;
    bool main_thread_added;
  };
  struct Thread {
    ProcessHandle process;
    std::string unique_id;
    std::string name;
    Lifetime lifetime;
    std::vector<Sample> samples;
    std::vector<Marker> markers;
  };
  struct NamedMarkerType {
    MarkerType type;
    StringHandle name;
  };
  struct NamedLibrary {
    Library library;
    StringHandle name;
  };
  struct Change {
    uint64_t time_ns;
    int64_t delta_bytes;
  };
  struct Counter {
    ByteCounter about;
    std::vector<Change> changes;
  };

  Meta meta_;
  exporter::StringTable strings_;
  std::vector<Category> categories_;
  std::vector<NamedLibrary> libraries_;
  std::vector<Source> sources_;
  std::vector<Symbol> symbols_;
  std::vector<Function> functions_;
  std::vector<Frame> frames_;
  std::vector<Stack> stacks_;
  std::vector<Process> processes_;
  std::vector<Thread> threads_;
  std::unordered_map<int32_t, uint32_t> pid_uses_;
  std::unordered_map<int32_t, uint32_t> tid_uses_;
  std::vector<ThreadHandle> shown_threads_;
  std::vector<NamedMarkerType> marker_types_;
  std::vector<Counter> counters_;
};

// The id by which symbol servers know a library: its build id's first 16 bytes as a GUID, and "0".
std::string breakpad_id(std::string_view build_id);

}  // namespace jitagent::firefox
