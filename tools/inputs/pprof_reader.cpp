// pprof's profile.proto. Its fields come in any order and refer to each other by number, so one
// pass finds the messages and a second decodes the samples.
#include <fmt/core.h>

#include <algorithm>
#include <protozero/pbf_reader.hpp>

#include "tools/base/error.h"
#include "tools/base/text.h"
#include "tools/inputs/saved_profile.h"
#include "tools/runtimes/runtime.h"

namespace jitagent::inputs {
namespace {

using profile::ImageKind;
using protozero::data_view;
using protozero::pbf_reader;
using protozero::pbf_wire_type;

enum PprofField : uint32_t {
  kSampleType = 1,
  kSample = 2,
  kMapping = 3,
  kLocation = 4,
  kFunction = 5,
  kStringTable = 6,
  kTimeNanos = 9,
  kDurationNanos = 10,
  kPeriodType = 11,
  kPeriod = 12,
  kComment = 13,
  kDefaultSampleType = 14,
  kLastPprofField = 15,
};

// The fields of the other messages.
constexpr uint32_t kId = 1;
constexpr uint32_t kValueTypeName = 1, kValueTypeUnit = 2;
constexpr uint32_t kSampleLocation = 1, kSampleValue = 2, kSampleLabel = 3;
constexpr uint32_t kLabelKey = 1, kLabelText = 2, kLabelNumber = 3;
constexpr uint32_t kMappingFile = 5, kMappingBuildId = 6;
constexpr uint32_t kLocationMapping = 2, kLocationLine = 4;
constexpr uint32_t kLineFunction = 1, kLineNumber = 2;
constexpr uint32_t kFunctionName = 2, kFunctionFile = 4;

// protozero asserts that the caller has checked a field's wire type, so all reading goes through
// these two.
template <typename Use>
void for_each_message(data_view message, uint32_t field, Use use) {
  for (pbf_reader reader(message); reader.next(field, pbf_wire_type::length_delimited);) {
    use(reader.get_view());
  }
}

template <typename Use>
void for_each_number(data_view message, uint32_t field, Use use) {
  for (pbf_reader reader(message); reader.next(field);) {
    if (reader.wire_type() == pbf_wire_type::varint) {
      use(reader.get_uint64());
    } else if (reader.wire_type() == pbf_wire_type::length_delimited) {
      for (const uint64_t number : reader.get_packed_uint64()) use(number);
    } else {
      reader.skip();
    }
  }
}

uint64_t number_in(data_view message, uint32_t field) {
  uint64_t last = 0;
  for_each_number(message, field, [&](uint64_t number) { last = number; });
  return last;
}

uint64_t nanoseconds_in(std::string_view unit) {
  if (unit == "nanoseconds") return 1;
  if (unit == "microseconds") return 1'000;
  return unit == "milliseconds" ? 1'000'000 : unit == "seconds" ? 1'000'000'000 : 0;
}

std::string bracketed_name(const profile::Image& image) {
  return image.name.starts_with('[') ? image.name : "[" + image.name + "]";
}

class PprofReader {
 public:
  PprofReader(data_view file, SavedProfile& saved) : file_(file), saved_(saved) {}

  profile::Profile read() {
    for_each_message(file_, kStringTable, [&](data_view text) {
      saved_.spend(2 * sizeof text);
      strings_.emplace_back(text.data(), text.size());
    });
    choose_values();
    read_mappings();
    index(kFunction, functions_);
    index(kLocation, locations_);
    for_each_message(file_, kSample, [&](data_view sample) { read_sample(sample); });
    read_warnings();
    const uint64_t start_ns = number_in(file_, kTimeNanos);
    if (start_ns != 0 && start_ns <= INT64_MAX) saved_.profile().start_unix_ns = start_ns;
    constexpr uint64_t kLongestNs = uint64_t{1} << 56;
    return saved_.finish(event_, std::min(number_in(file_, kDurationNanos), kLongestNs));
  }

 private:
  static constexpr size_t kAbsent = SIZE_MAX;
  using MessagesById = profile::FastMap<uint64_t, data_view>;

  [[noreturn]] void fail(std::string_view cause) const {
    throw Error(fmt::format("{}: {}", saved_.path(), cause), "Copy or write it again.");
  }

  std::string_view string_at(uint64_t index) const {
    if (index >= strings_.size())
      fail(fmt::format("it refers to string {}, which it lacks", index));
    return strings_[index];
  }

  std::string_view text_in(data_view message, uint32_t field) const {
    return string_at(number_in(message, field));
  }

  void index(PprofField field, MessagesById& messages) {
    for_each_message(file_, field, [&](data_view message) {
      saved_.spend(128);
      messages[number_in(message, kId)] = message;
    });
  }

  data_view find(const MessagesById& messages, uint64_t id, const char* kind) {
    const auto entry = messages.find(id);
    if (entry == messages.end()) fail(fmt::format("it refers to {} {}, which it lacks", kind, id));
    saved_.spend(entry->second.size());
    return entry->second;
  }

  // Of a sample's values, one may count samples, and one is the cost.
  void choose_values() {
    const Strings& wanted = saved_.options().events;
    const std::string_view preferred = text_in(file_, kDefaultSampleType);
    Strings names;
    data_view chosen;
    int best_rank = -1;
    for_each_message(file_, kSampleType, [&](data_view type) {
      const std::string_view name = text_in(type, kValueTypeName);
      saved_.spend(64 + name.size());
      if (name == "samples") count_index_ = names.size();
      const bool is_wanted = std::find(wanted.begin(), wanted.end(), name) != wanted.end();
      const int rank = is_wanted ? 3 : name == "samples" ? 0 : name == preferred ? 2 : 1;
      if (rank >= best_rank)
        std::tie(best_rank, cost_index_, chosen) = std::tuple(rank, names.size(), type);
      names.emplace_back(name);
    });
    if (names.empty()) fail("it has no sample type");
    if (!wanted.empty() && best_rank < 3) {
      throw Error(fmt::format("{} has no event called {}", saved_.path(), wanted[0]),
                  fmt::format("It has {}.", join(names, ", ")));
    }
    value_count_ = names.size();

    // The period says what one sample stands for, where the file has only one of the two values.
    data_view period_type;
    for_each_message(file_, kPeriodType, [&](data_view type) { period_type = type; });
    const uint64_t period = number_in(file_, kPeriod);
    const bool period_is_time = nanoseconds_in(text_in(period_type, kValueTypeUnit)) != 0;
    if (cost_index_ == count_index_ && period_is_time && period != 0) {
      chosen = period_type;
      cost_scale_ = period;
    } else if (period_is_time &&
               text_in(period_type, kValueTypeUnit) == text_in(chosen, kValueTypeUnit)) {
      cost_per_sample_ = period;
    }
    event_.name = text_in(chosen, kValueTypeName);
    if (const uint64_t nanoseconds = nanoseconds_in(text_in(chosen, kValueTypeUnit))) {
      const bool is_cpu = contains(event_.name, "cpu") || event_.name == "itimer";
      event_.unit = is_cpu ? profile::Unit::kCpuNanoseconds : profile::Unit::kWallNanoseconds;
      cost_scale_ = scaled(nanoseconds);
    }
  }

  uint64_t scaled(uint64_t cost) const {
    if (__builtin_mul_overflow(cost, cost_scale_, &cost)) fail("a value is too large");
    return cost;
  }

  void read_mappings() {
    std::vector<std::string_view> paths;
    for_each_message(file_, kMapping, [&](data_view mapping) {
      const std::string_view path = paths.emplace_back(text_in(mapping, kMappingFile));
      const std::string_view build_id = text_in(mapping, kMappingBuildId);
      saved_.spend(512 + 4 * (path.size() + build_id.size()));
      profile::Image image{ImageKind::kNative, std::string(base_name(path)), std::string(path),
                           std::string(build_id)};
      if (path == "[jit]") {
        image.kind = ImageKind::kJit;
      } else if (path.starts_with("[kernel") || contains(path, ".ko")) {
        image.kind = ImageKind::kKernel;
      } else if (path.empty() || path == "[unknown]" || path.starts_with("anon (")) {
        image = {ImageKind::kAnonymous, std::string(path.empty() ? "[unknown]" : path), "", ""};
      }
      images_[number_in(mapping, kId)] = saved_.interner().image(image);
    });
    runtime_ = &runtimes::recognise(paths);
  }

  profile::Category category_of(const profile::Function& function, profile::ThreadRole role) const {
    using profile::Category;
    const ImageKind kind = saved_.profile().images[function.image].kind;
    if (kind == ImageKind::kKernel) return Category::kKernel;
    if (kind == ImageKind::kNative) {
      constexpr Category kByRole[] = {Category::kNative, Category::kGc, Category::kCompiler};
      return kByRole[static_cast<size_t>(role)];
    }
    if (kind != ImageKind::kJit || function.name == profile::kNoSymbols) return Category::kUnknown;
    if (runtimes::matches_any(runtime_->interpreter_names, function.name))
      return Category::kInterpreter;
    // Where a runtime's methods have a short name, what has none is no method.
    const bool shortens = runtime_->short_name != runtimes::generic().short_name;
    return shortens && function.short_name.empty() && !contains(function.name, "(")
               ? Category::kStub
               : Category::kCompiled;
  }

  profile::Frame frame_of(data_view line, profile::ImageId image, profile::ThreadRole role) {
    const uint64_t function_id = number_in(line, kLineFunction);
    const data_view message =
        function_id == 0 ? data_view() : find(functions_, function_id, "function");
    std::string_view name = text_in(message, kFunctionName);
    const std::string_view file = text_in(message, kFunctionFile);
    saved_.spend(128 + name.size() + file.size() + saved_.profile().images[image].name.size());
    profile::Profile& profile = saved_.profile();
    if (name.empty() || !image_of_nameless(name).empty() ||
        name == bracketed_name(profile.images[image])) {
      name = profile::kNoSymbols;
    }

    const size_t known = profile.functions.size();
    profile::Frame frame{.function = saved_.interner().function(std::string(name), image),
                         .file = saved_.interner().file(file)};
    profile::Function& function = profile.functions[frame.function];
    if (profile.functions.size() > known) {
      const bool is_jit = profile.images[image].kind == ImageKind::kJit;
      function.short_name = is_jit ? runtime_->short_name(name) : symbols::short_native_name(name);
      function.file = frame.file;
    }
    if (saved_.options().detail == profile::Detail::kFunctions) {
      frame.file = function.file;
    } else {
      frame.line = static_cast<uint32_t>(number_in(line, kLineNumber));
    }
    frame.category = category_of(function, role);
    return frame;
  }

  // A location is a machine frame. Its lines are the calls inlined there, innermost first.
  const std::vector<profile::FrameId>& frames_of(uint64_t id, profile::ThreadRole role) {
    auto [entry, is_new] = frames_[static_cast<size_t>(role)].try_emplace(id);
    std::vector<profile::FrameId>& frames = entry.value();
    if (!is_new) return frames;
    const data_view location = find(locations_, id, "location");
    const auto mapping = images_.find(number_in(location, kLocationMapping));
    const profile::ImageId image =
        mapping != images_.end() ? mapping->second : saved_.unknown_image();
    std::vector<data_view> lines;
    for_each_message(location, kLocationLine, [&](data_view line) {
      if (lines.size() == UINT16_MAX) fail("a location has too many lines");
      lines.push_back(line);
    });
    if (lines.empty()) lines.emplace_back();
    for (; !lines.empty() && (frames.empty() || saved_.options().inline_frames); lines.pop_back()) {
      profile::Frame frame = frame_of(lines.back(), image, role);
      frame.inline_depth = static_cast<uint16_t>(frames.size());
      if (!frames.empty() && frame.category == profile::Category::kCompiled) {
        frame.category = profile::Category::kInlined;
      }
      frames.push_back(saved_.interner().frame(frame));
    }
    return frames;
  }

  SavedProfile::Task read_labels(data_view sample, profile::ThreadState& state) const {
    SavedProfile::Task task{.process_name = "all", .thread_name = "all"};
    for_each_message(sample, kSampleLabel, [&](data_view label) {
      const std::string_view key = text_in(label, kLabelKey);
      const std::string_view text = text_in(label, kLabelText);
      if (key == "pid") task.pid = static_cast<int32_t>(number_in(label, kLabelNumber));
      if (key == "tid") task.tid = static_cast<int32_t>(number_in(label, kLabelNumber));
      if (key == "process_name") task.process_name = text;
      if (key == "thread_name" || key == "thread") task.thread_name = text;
      if (key == "state" && text == "waiting") state = profile::ThreadState::kWaiting;
    });
    return task;
  }

  void read_sample(data_view sample) {
    SavedProfile::Sum sum;
    size_t index = 0;
    for_each_number(sample, kSampleValue, [&](uint64_t value) {
      if ((index == count_index_ || index == cost_index_) && value > INT64_MAX) {
        throw Error(saved_.path() + " holds negative values, so it is a difference",
                    "Give the two profiles themselves to `jitagent diff`.");
      }
      if (index == count_index_) sum.samples = value;
      if (index++ != cost_index_) return;
      sum.period = scaled(value);
      if (count_index_ == kAbsent && cost_per_sample_ != 0 && value != 0) {
        sum.samples = std::max<uint64_t>(1, value / cost_per_sample_);
      }
    });
    if (index != value_count_) fail("a sample has the wrong number of values");
    if (sum.samples == 0 && sum.period == 0) return;

    const SavedProfile::Task task = read_labels(sample, sum.state);
    const size_t known = saved_.profile().threads.size();
    sum.thread = saved_.thread(task);
    profile::Thread& thread = saved_.profile().threads[sum.thread];
    if (saved_.profile().threads.size() > known) thread.role = runtime_->role_of(thread.name);

    path_.clear();
    for_each_number(sample, kSampleLocation, [&](uint64_t id) {
      saved_.spend(path_.size() == path_.capacity() ? 2 * sizeof id * path_.size() : 0);
      path_.push_back(id);
    });
    for (; !path_.empty(); path_.pop_back()) {
      for (const profile::FrameId frame : frames_of(path_.back(), thread.role)) {
        sum.stack = saved_.call(sum.stack, frame);
      }
    }
    saved_.add(sum);
  }

  // Our export keeps the recording's warnings as comments.
  void read_warnings() {
    constexpr std::string_view kPrefix = "Warning: ";
    for_each_number(file_, kComment, [&](uint64_t index) {
      const std::string_view comment = string_at(index);
      if (!comment.starts_with(kPrefix)) return;
      saved_.spend(256 + comment.size());
      saved_.profile().diagnosis.warnings.push_back(
          {"saved_warning", std::string(comment.substr(kPrefix.size())), ""});
    });
  }

  data_view file_;
  SavedProfile& saved_;
  const runtimes::Runtime* runtime_ = nullptr;
  std::vector<std::string_view> strings_;
  MessagesById functions_;
  MessagesById locations_;
  profile::FastMap<uint64_t, profile::ImageId> images_;
  profile::FastMap<uint64_t, std::vector<profile::FrameId>> frames_[runtimes::kThreadRoleCount];
  std::vector<uint64_t> path_;

  profile::Event event_;
  size_t value_count_ = 0;
  size_t count_index_ = kAbsent;
  size_t cost_index_ = 0;
  uint64_t cost_scale_ = 1;
  uint64_t cost_per_sample_ = 0;
};

}  // namespace

// The format has no magic number, so this asks for a few fields that it could have.
bool looks_like_pprof(std::string_view start) {
  constexpr int kEnoughFields = 4;
  int fields = 0;
  try {
    for (pbf_reader reader(start.data(), start.size()); fields < kEnoughFields && reader.next();) {
      const bool is_message = reader.wire_type() == pbf_wire_type::length_delimited;
      const bool must_be_message = reader.tag() <= kStringTable || reader.tag() == kPeriodType;
      if (reader.tag() > kLastPprofField || (must_be_message && !is_message) ||
          (!is_message && reader.wire_type() != pbf_wire_type::varint)) {
        return false;
      }
      reader.skip();
      ++fields;
    }
  } catch (const protozero::exception&) {
    return fields >= 2;
  }
  return fields >= 2;
}

profile::Profile read_pprof(std::string_view start, Unpacker& rest, SavedProfile& saved) {
  std::string content;
  for (; !start.empty(); start = rest.next()) {
    saved.spend(2 * start.size());
    content += start;
  }
  try {
    return PprofReader(content, saved).read();
  } catch (const protozero::exception& error) {
    throw Error(fmt::format("{} is a damaged pprof profile: {}", saved.path(), error.what()),
                "Copy or write it again.");
  }
}

}  // namespace jitagent::inputs
