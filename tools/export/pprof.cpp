// pprof's profile.proto. Ids count from 1; names are indexes into a string table.
#include <map>
#include <protozero/pbf_builder.hpp>
#include <tuple>

#include "tools/base/text.h"
#include "tools/export/formats.h"
#include "tools/export/stack_tree.h"
#include "tools/export/string_table.h"

namespace jitagent::exporter {
namespace {

using protozero::pbf_builder;
using protozero::pbf_tag_type;

enum class ProfileField : pbf_tag_type {
  sample_type = 1,
  sample = 2,
  mapping = 3,
  location = 4,
  function = 5,
  string_table = 6,
  time_nanos = 9,
  duration_nanos = 10,
  period_type = 11,
  period = 12,
  default_sample_type = 14,
};
enum class ValueTypeField : pbf_tag_type { type = 1, unit = 2 };
enum class SampleField : pbf_tag_type { location_id = 1, value = 2, label = 3 };
enum class LabelField : pbf_tag_type { key = 1, str = 2, num = 3 };
enum class MappingField : pbf_tag_type {
  id = 1,
  filename = 5,
  build_id = 6,
  has_functions = 7,
  has_filenames = 8,
  has_line_numbers = 9,
  has_inline_frames = 10,
};
enum class LocationField : pbf_tag_type { id = 1, mapping_id = 2, line = 4 };
enum class LineField : pbf_tag_type { function_id = 1, line = 2 };
enum class FunctionField : pbf_tag_type { id = 1, name = 2, filename = 4 };

constexpr uint32_t kNoParent = LabelTree::kNoParent;

// The order of a message's fields is free, so each part is written when it is first needed.
class PprofWriter {
 public:
  PprofWriter(const profile::Profile& profile, Sink& out)
      : profile_(profile),
        out_(out),
        inline_chains_(profile.stacks.size()),
        mapping_ids_(profile.images.size()) {}

  void write() {
    write_header();
    write_main_mapping();
    const MergedStacks stacks = merge_into_locations();
    location_ids_.resize(inline_chains_.nodes().size());
    for (const Tally& tally : tally_samples(profile_, stacks)) write_sample(tally, stacks);
    // pprof prints names to the terminal as they are.
    for (const std::string& text : strings_.strings()) {
      message_.add_string(ProfileField::string_table, printable(text));
    }
    out_.write(buffer_);
  }

 private:
  struct Line {
    profile::FunctionId function;
    profile::FileId file;
    uint32_t line;

    bool operator<(const Line& other) const {
      return std::tie(function, file, line) < std::tie(other.function, other.file, other.line);
    }
  };

  void write_header() {
    const profile::Event event = sampled_event(profile_);
    const std::string type = event.is_time() ? "cpu" : event.name.substr(0, event.name.find(':'));
    const std::string_view unit = event.is_time() ? "nanoseconds" : "count";
    write_value_type(ProfileField::sample_type, "samples", "count");
    write_value_type(ProfileField::sample_type, type, unit);
    write_value_type(ProfileField::period_type, type, unit);
    message_.add_uint64(ProfileField::period, mean_period(event));
    message_.add_uint64(ProfileField::default_sample_type,
                        strings_.index_of(has_uneven_periods(profile_) ? type : "samples"));
    message_.add_uint64(ProfileField::time_nanos, profile_.start_unix_ns.value_or(0));
    message_.add_uint64(ProfileField::duration_nanos, profile_.end_ns - profile_.start_ns);
  }

  void write_value_type(ProfileField field, std::string_view type, std::string_view unit) {
    pbf_builder<ValueTypeField> value_type(message_, field);
    value_type.add_uint64(ValueTypeField::type, strings_.index_of(type));
    value_type.add_uint64(ValueTypeField::unit, strings_.index_of(unit));
  }

  // pprof names the profile after its first mapping.
  void write_main_mapping() {
    const profile::ThreadId thread = busiest_thread(profile_);
    if (thread == profile::ThreadId::kNone) return;
    const profile::Process& process = profile_.processes[profile_.threads[thread].process];
    for (const profile::ImageId image : profile_.images.ids()) {
      if (!process.executable.empty() && profile_.images[image].path == process.executable) {
        mapping_id(image);
        return;
      }
    }
    write_mapping(process.executable.empty() ? process.name : process.executable, "");
  }

  // A location is one machine frame with its inlined calls. Returns stacks whose labels are nodes
  // of inline_chains_.
  MergedStacks merge_into_locations() {
    std::map<Line, uint32_t> known_lines;
    profile::Table<profile::FrameId, uint32_t> line_of;
    for (const profile::Frame& frame : profile_.frames) {
      const Line line{frame.function, frame.file, frame.line};
      const auto [entry, is_new] = known_lines.try_emplace(line, lines_.size());
      if (is_new) lines_.push_back(line);
      line_of.add(entry->second);
    }
    LabelTree tree(profile_.stacks.size());
    MergedStacks merged;
    for (const profile::Stack& stack : profile_.stacks) {
      const bool is_root = stack.caller == profile::StackId::kNone;
      uint32_t caller = is_root ? kNoParent : merged.node_of[stack.caller];
      uint32_t outer = kNoParent;
      if (!is_root && profile_.frames[stack.frame].inline_depth > 0) {
        outer = tree.nodes()[caller].label;
        caller = tree.nodes()[caller].parent;
      }
      merged.node_of.add(tree.child(caller, inline_chains_.child(outer, line_of[stack.frame])));
    }
    merged.nodes = tree.nodes();
    return merged;
  }

  void write_sample(const Tally& tally, const MergedStacks& stacks) {
    path_.clear();
    for (uint32_t node = tally.node; node != kNoParent; node = stacks.nodes[node].parent) {
      path_.push_back(location_id(stacks.nodes[node].label));
    }
    {
      pbf_builder<SampleField> sample(message_, ProfileField::sample);
      sample.add_packed_uint64(SampleField::location_id, path_.begin(), path_.end());
      const uint64_t values[] = {tally.samples, tally.period};
      sample.add_packed_uint64(SampleField::value, std::begin(values), std::end(values));
      const profile::Thread& thread = profile_.threads[tally.thread];
      const profile::Process& process = profile_.processes[thread.process];
      write_label(sample, "process_name", LabelField::str, strings_.index_of(process.name));
      write_label(sample, "thread_name", LabelField::str, strings_.index_of(thread.name));
      write_label(sample, "pid", LabelField::num, process.pid);
      write_label(sample, "tid", LabelField::num, thread.tid);
    }
    out_.write(buffer_);
    buffer_.clear();
  }

  void write_label(pbf_builder<SampleField>& sample, std::string_view key, LabelField kind,
                   int64_t value) {
    pbf_builder<LabelField> label(sample, SampleField::label);
    label.add_uint64(LabelField::key, strings_.index_of(key));
    label.add_int64(kind, value);
  }

  uint32_t location_id(uint32_t chain) {
    uint32_t& id = location_ids_[chain];
    if (id != 0) return id;
    id = ++location_count_;
    std::vector<std::pair<uint32_t, uint32_t>> calls;  // function id and line, innermost first
    profile::ImageId image{};
    for (uint32_t node = chain; node != kNoParent; node = inline_chains_.nodes()[node].parent) {
      const Line& line = lines_[inline_chains_.nodes()[node].label];
      calls.emplace_back(function_id(line), line.line);
      image = profile_.functions[line.function].image;
    }
    const uint32_t mapping = mapping_id(image);
    pbf_builder<LocationField> location(message_, ProfileField::location);
    location.add_uint64(LocationField::id, id);
    location.add_uint64(LocationField::mapping_id, mapping);
    for (const auto& [function, number] : calls) {
      pbf_builder<LineField> line(location, LocationField::line);
      line.add_uint64(LineField::function_id, function);
      line.add_uint64(LineField::line, number);
    }
    return id;
  }

  // There is no system_name: given one, pprof would cut the parameters off C++ names.
  uint32_t function_id(const Line& line) {
    const profile::FileId own_file = profile_.functions[line.function].file;
    const profile::FileId file = line.file != profile::FileId::kNone ? line.file : own_file;
    const auto [entry, is_new] =
        function_ids_.try_emplace({line.function, file}, function_ids_.size() + 1);
    if (!is_new) return entry->second;
    pbf_builder<FunctionField> function(message_, ProfileField::function);
    function.add_uint64(FunctionField::id, entry->second);
    function.add_uint64(FunctionField::name,
                        strings_.index_of(function_name(profile_, line.function)));
    if (file != profile::FileId::kNone) {
      function.add_uint64(FunctionField::filename, strings_.index_of(profile_.files[file]));
    }
    return entry->second;
  }

  uint32_t mapping_id(profile::ImageId id) {
    const profile::Image& image = profile_.images[id];
    if (mapping_ids_[id] == 0) {
      // A name without the pid lets stores merge the same method across processes.
      const std::string& path = image.path.empty() ? image.name : image.path;
      const bool is_jit = image.kind == profile::ImageKind::kJit;
      mapping_ids_[id] = write_mapping(is_jit ? std::string_view("[jit]") : path, image.build_id);
    }
    return mapping_ids_[id];
  }

  uint32_t write_mapping(std::string_view path, std::string_view build_id) {
    pbf_builder<MappingField> mapping(message_, ProfileField::mapping);
    mapping.add_uint64(MappingField::id, ++mapping_count_);
    mapping.add_uint64(MappingField::filename, strings_.index_of(path));
    mapping.add_uint64(MappingField::build_id, strings_.index_of(build_id));
    // Readers then take the names as they are, and look for no binary.
    for (const auto field : {MappingField::has_functions, MappingField::has_filenames,
                             MappingField::has_line_numbers, MappingField::has_inline_frames}) {
      mapping.add_bool(field, true);
    }
    return mapping_count_;
  }

  const profile::Profile& profile_;
  Sink& out_;
  std::string buffer_;
  pbf_builder<ProfileField> message_{buffer_};
  StringTable strings_;
  std::vector<Line> lines_;
  LabelTree inline_chains_;  // labels are indexes into lines_; a root is a compiled function
  std::vector<uint32_t> location_ids_;  // by inline chain; 0: not written yet
  uint32_t location_count_ = 0;
  std::map<std::pair<profile::FunctionId, profile::FileId>, uint32_t> function_ids_;
  profile::Table<profile::ImageId, uint32_t> mapping_ids_;
  uint32_t mapping_count_ = 0;
  std::vector<uint64_t> path_;
};

}  // namespace

void write_pprof(const profile::Profile& profile, const Options& /*options*/, Sink& out) {
  PprofWriter(profile, out).write();
}

}  // namespace jitagent::exporter
