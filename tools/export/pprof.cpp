// pprof's profile.proto. Ids count from 1; names are indexes into a string table.
#include <protozero/pbf_builder.hpp>

#include "tools/base/text.h"
#include "tools/export/formats.h"
#include "tools/export/stack_walk.h"
#include "tools/export/string_table.h"
#include "tools/profile/interner.h"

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
  comment = 13,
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

struct MappingKey {
  std::string_view path;
  std::string_view build_id;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 objects to the code that it generates
  auto operator<=>(const MappingKey&) const = default;
};

// Generated code is one mapping without a pid, so a method is the same in every process and run.
MappingKey mapping_of(const profile::Image& image) {
  if (image.kind == profile::ImageKind::kJit) return {profile::module_of(image), ""};
  return {image.path.empty() ? image.name : image.path, image.build_id};
}

// What pprof can tell of a frame. Ranks stand for the names.
struct CallSite {
  uint32_t name;
  uint32_t mapping;
  uint32_t file;
  uint32_t line;
  bool is_inlined;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 objects to the code that it generates
  auto operator<=>(const CallSite&) const = default;
};

template <typename Key, typename Rows, typename KeyOf>
Ranking<Key> rank_rows(const Rows& rows, KeyOf key_of) {
  std::vector<Key> keys;
  for (const auto& row : rows) keys.push_back(key_of(row));
  return Ranking<Key>(keys);
}

// The order of a message's fields is free, so each part is written when it is first needed.
class PprofWriter {
 public:
  PprofWriter(const profile::Profile& profile, Sink& out)
      : profile_(profile),
        out_(out),
        event_(sampled_event(profile)),
        names_(rank_rows<std::string>(profile.functions.ids(),
                                      [&](auto id) { return function_name(profile, id); })),
        mappings_(rank_rows<MappingKey>(profile.images, mapping_of)),
        files_(
            rank_rows<std::string_view>(profile.files, [](std::string_view file) { return file; })),
        sites_(rank_rows<CallSite>(profile.frames, [this](auto& frame) { return site_of(frame); })),
        mapping_ids_(mappings_.distinct.size()),
        labels_(2 * profile.threads.size()) {
    for (uint32_t site = 0; site < sites_.distinct.size(); ++site) chains_.push_back({kNone, site});
  }

  void write() {
    write_header();
    write_main_mapping();
    write_samples();
    // pprof prints names to the terminal as they are.
    for (const std::string& text : strings_.strings()) {
      message_.add_string(ProfileField::string_table, printable(text));
    }
    out_.write(buffer_);
  }

 private:
  static constexpr uint32_t kNone = UINT32_MAX;

  // A machine frame and the calls inlined in it, up to `site`. That is a pprof location.
  struct Chain {
    uint32_t outer;
    uint32_t site;
    uint32_t location_id = 0;  // 0: not written yet
  };
  // A frame of the stack that the walk is on.
  struct Level {
    uint32_t chain;
    size_t callers_size;  // the bytes that the locations below it take in `locations_`
  };

  CallSite site_of(const profile::Frame& frame) const {
    const profile::Function& function = profile_.functions[frame.function];
    const profile::FileId file = frame.file != profile::FileId::kNone ? frame.file : function.file;
    return {names_.ranks[profile::index_of(frame.function)],
            mappings_.ranks[profile::index_of(function.image)],
            file == profile::FileId::kNone ? kNone : files_.ranks[profile::index_of(file)],
            frame.line, frame.inline_depth > 0};
  }

  bool is_wall_time() const { return event_.unit == profile::Unit::kWallNanoseconds; }

  // Pyroscope tells kinds of profile by the types "cpu" and "wall".
  void write_header() {
    const std::string type = is_wall_time()     ? "wall"
                             : event_.is_time() ? "cpu"
                                                : event_.name.substr(0, event_.name.find(':'));
    const std::string_view unit = event_.is_time() ? "nanoseconds" : "count";
    write_value_type(ProfileField::sample_type, "samples", "count");
    write_value_type(ProfileField::sample_type, type, unit);
    write_value_type(ProfileField::period_type, type, unit);
    message_.add_uint64(ProfileField::period, mean_period(event_));
    message_.add_uint64(ProfileField::default_sample_type,
                        strings_.index_of(has_uneven_periods(profile_) ? type : "samples"));
    message_.add_uint64(ProfileField::time_nanos, profile_.start_unix_ns.value_or(0));
    message_.add_uint64(ProfileField::duration_nanos, profile_.end_ns - profile_.start_ns);
    for (const profile::Warning& warning : profile_.diagnosis.warnings) {
      std::string note = note_of(warning);
      std::replace(note.begin(), note.end(), '\n', ' ');
      message_.add_uint64(ProfileField::comment, strings_.index_of("Warning: " + note));
    }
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
    for (uint32_t mapping = 0; mapping < mappings_.distinct.size(); ++mapping) {
      if (!process.executable.empty() && mappings_.distinct[mapping].path == process.executable) {
        mapping_id(mapping);
        return;
      }
    }
    write_mapping({process.executable.empty() ? process.name : process.executable, ""});
  }

  void write_samples() {
    std::vector<Level> path;
    std::vector<std::pair<uint32_t, uint64_t>> periods;  // each with its index into labels_
    for (StackWalk walk(profile_, sites_.ranks); walk.next();) {
      path.resize(walk.depth());
      if (path.empty()) {
        path.push_back({walk.label(), 0});
      } else if (sites_.distinct[walk.label()].is_inlined) {
        path.push_back({inlined_chain(path.back().chain, walk.label()), path.back().callers_size});
      } else {
        path.push_back({walk.label(), put_location(path.back())});
      }
      if (walk.samples().empty()) continue;

      periods.clear();
      for (const uint32_t index : walk.samples()) {
        const profile::Sample& sample = profile_.samples[index];
        const bool is_waiting = sample.state == profile::ThreadState::kWaiting;
        periods.emplace_back(2 * profile::index_of(sample.thread) + is_waiting, sample.period);
      }
      std::sort(periods.begin(), periods.end());
      const size_t size = put_location(path.back());
      for (auto next = periods.begin(); next != periods.end();) {
        const uint32_t labels = next->first;
        uint64_t values[2] = {};
        for (; next != periods.end() && next->first == labels; ++next) {
          values[0] += 1;
          values[1] += next->second;
        }
        write_sample(std::string_view(locations_).substr(locations_.size() - size), values, labels);
      }
    }
  }

  uint32_t inlined_chain(uint32_t outer, uint32_t site) {
    const auto [entry, is_new] = inlined_chains_.try_emplace({outer, site}, chains_.size());
    if (is_new) chains_.push_back({outer, site});
    return entry->second;
  }

  // A sample lists its locations from the innermost on, so `locations_` fills from its end. Puts a
  // frame's location in front of its callers', and returns the size of them all.
  size_t put_location(const Level& level) {
    char id[protozero::max_varint_length];
    const size_t length = protozero::add_varint_to_buffer(id, location_id(level.chain));
    const size_t size = level.callers_size + length;
    if (size > locations_.size()) locations_.insert(0, size, '\0');
    std::copy_n(id, length, &locations_[locations_.size() - size]);
    return size;
  }

  void write_sample(std::string_view locations, std::span<const uint64_t> values, uint32_t labels) {
    sample_.clear();
    pbf_builder<SampleField> sample(sample_);
    sample.add_bytes(SampleField::location_id, locations.data(), locations.size());
    sample.add_packed_uint64(SampleField::value, values.begin(), values.end());
    sample_ += encoded_labels(labels);
    message_.add_message(ProfileField::sample, sample_);
    out_.write(buffer_);
    buffer_.clear();
  }

  const std::string& encoded_labels(uint32_t index) {
    if (!labels_[index].empty()) return labels_[index];
    const profile::Thread& thread = profile_.threads[profile::ThreadId{index / 2}];
    const profile::Process& process = profile_.processes[thread.process];
    pbf_builder<SampleField> sample(labels_[index]);
    write_label(sample, "process_name", LabelField::str, strings_.index_of(process.name));
    write_label(sample, "thread_name", LabelField::str, strings_.index_of(thread.name));
    write_label(sample, "pid", LabelField::num, process.pid);
    write_label(sample, "tid", LabelField::num, thread.tid);
    if (is_wall_time()) {
      const std::string_view state = index % 2 == 0 ? "running" : "waiting";
      write_label(sample, "state", LabelField::str, strings_.index_of(state));
    }
    return labels_[index];
  }

  void write_label(pbf_builder<SampleField>& sample, std::string_view key, LabelField kind,
                   int64_t value) {
    pbf_builder<LabelField> label(sample, SampleField::label);
    label.add_uint64(LabelField::key, strings_.index_of(key));
    label.add_int64(kind, value);
  }

  uint32_t location_id(uint32_t chain) {
    if (chains_[chain].location_id == 0) write_location(chain);
    return chains_[chain].location_id;
  }

  void write_location(uint32_t chain) {
    chains_[chain].location_id = ++location_count_;
    std::vector<std::pair<uint32_t, uint32_t>> calls;  // function id and line, innermost first
    uint32_t mapping = 0;
    for (uint32_t link = chain; link != kNone; link = chains_[link].outer) {
      const CallSite& site = sites_.distinct[chains_[link].site];
      calls.emplace_back(function_id(site), site.line);
      mapping = site.mapping;
    }
    const uint32_t id_of_mapping = mapping_id(mapping);
    pbf_builder<LocationField> location(message_, ProfileField::location);
    location.add_uint64(LocationField::id, location_count_);
    location.add_uint64(LocationField::mapping_id, id_of_mapping);
    for (const auto& [function, number] : calls) {
      pbf_builder<LineField> line(location, LocationField::line);
      line.add_uint64(LineField::function_id, function);
      line.add_uint64(LineField::line, number);
    }
  }

  // There is no system_name: given one, pprof would cut the parameters off C++ names.
  uint32_t function_id(const CallSite& site) {
    const auto [entry, is_new] =
        function_ids_.try_emplace({site.name, site.file}, function_ids_.size() + 1);
    if (!is_new) return entry->second;
    pbf_builder<FunctionField> function(message_, ProfileField::function);
    function.add_uint64(FunctionField::id, entry->second);
    function.add_uint64(FunctionField::name, strings_.index_of(names_.distinct[site.name]));
    if (site.file != kNone) {
      function.add_uint64(FunctionField::filename, strings_.index_of(files_.distinct[site.file]));
    }
    return entry->second;
  }

  uint32_t mapping_id(uint32_t mapping) {
    uint32_t& id = mapping_ids_[mapping];
    if (id == 0) id = write_mapping(mappings_.distinct[mapping]);
    return id;
  }

  uint32_t write_mapping(const MappingKey& key) {
    pbf_builder<MappingField> mapping(message_, ProfileField::mapping);
    mapping.add_uint64(MappingField::id, ++mapping_count_);
    mapping.add_uint64(MappingField::filename, strings_.index_of(key.path));
    mapping.add_uint64(MappingField::build_id, strings_.index_of(key.build_id));
    // Readers then take the names as they are, and look for no binary.
    for (const auto field : {MappingField::has_functions, MappingField::has_filenames,
                             MappingField::has_line_numbers, MappingField::has_inline_frames}) {
      mapping.add_bool(field, true);
    }
    return mapping_count_;
  }

  using PairMap = profile::FastMap<std::pair<uint32_t, uint32_t>, uint32_t>;

  const profile::Profile& profile_;
  Sink& out_;
  profile::Event event_;
  Ranking<std::string> names_;
  Ranking<MappingKey> mappings_;
  Ranking<std::string_view> files_;
  Ranking<CallSite> sites_;
  std::vector<Chain> chains_;  // starts with one for each site, which has no outer call
  PairMap inlined_chains_;
  PairMap function_ids_;
  std::vector<uint32_t> mapping_ids_;
  std::vector<std::string> labels_;  // for each thread, running and waiting
  uint32_t location_count_ = 0;
  uint32_t mapping_count_ = 0;
  StringTable strings_;
  std::string locations_;
  std::string sample_;
  std::string buffer_;
  pbf_builder<ProfileField> message_{buffer_};
};

}  // namespace

void write_pprof(const profile::Profile& profile, const Options& /*options*/, Sink& out) {
  PprofWriter(profile, out).write();
}

}  // namespace jitagent::exporter
