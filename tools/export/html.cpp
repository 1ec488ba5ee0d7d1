// The flame graph page. The profile travels in it as gzipped JSON in base64, so no name can ever be
// taken for markup. page/tree.js describes that JSON.
#include <map>
#include <tuple>

#include "tools/base/json_writer.h"
#include "tools/export/encoders.h"
#include "tools/export/formats.h"
#include "tools/export/page/page.h"
#include "tools/export/stack_tree.h"
#include "tools/export/string_table.h"

namespace jitagent::exporter {
namespace {

struct PageFunction {
  uint32_t name;
  uint32_t file;
  uint32_t image;
};

struct PageFrame {
  uint32_t function;
  uint32_t line;
  profile::Category category;
};

template <typename Rows, typename Getter>
void write_column(JsonWriter& json, std::string_view name, const Rows& rows, Getter get) {
  json.key(name).begin_array();
  for (const auto& row : rows) json.value(get(row));
  json.end_array();
}

class PageData {
 public:
  explicit PageData(const profile::Profile& profile) : profile_(profile) {
    profile::Table<profile::FunctionId, std::optional<uint32_t>> functions(
        profile.functions.size());
    std::map<std::tuple<uint32_t, uint32_t, profile::Category>, uint32_t> known_frames;
    profile::Table<profile::FrameId, uint32_t> labels;
    for (const profile::Frame& frame : profile.frames) {
      std::optional<uint32_t>& function = functions[frame.function];
      if (!function) function = add_function(frame.function);
      const uint32_t line = line_in_function(profile, frame);
      const auto [entry, is_new] =
          known_frames.try_emplace({*function, line, frame.category}, frames_.size());
      if (is_new) frames_.push_back({*function, line, frame.category});
      labels.add(entry->second);
    }
    stacks_ = merge_stacks(profile, labels);
  }

  void write(JsonWriter& json) const {
    json.begin_object().field("title", title_of(profile_));
    json.field("event", sampled_event(profile_).name);
    json.field("seconds", static_cast<double>(profile_.end_ns - profile_.start_ns) / 1e9);
    json.key("categories").begin_array();
    for (size_t index = 0; index < profile::kCategoryCount; ++index) {
      const auto category = static_cast<profile::Category>(index);
      json.begin_object().field("key", name_of(category)).field("label", label_of(category));
      json.end_object();
    }
    json.end_array();
    write_tables(json);
    write_threads(json);
    json.end_object();
  }

 private:
  // A method is one box, in whichever processes it ran.
  uint32_t add_function(profile::FunctionId id) {
    const profile::Function& function = profile_.functions[id];
    const profile::Image& image = profile_.images[function.image];
    const bool has_file = function.file != profile::FileId::kNone;
    const PageFunction row{
        strings_.index_of(function_name(profile_, id)),
        has_file ? strings_.index_of(profile_.files[function.file]) : 0,
        image.kind == profile::ImageKind::kJit ? 0 : strings_.index_of(image.name)};
    const auto [entry, is_new] =
        known_functions_.try_emplace({row.name, row.image}, functions_.size());
    if (is_new) functions_.push_back(row);
    return entry->second;
  }

  void write_tables(JsonWriter& json) const {
    write_column(json, "strings", strings_.strings(), [](std::string_view text) { return text; });
    json.key("functions").begin_object();
    write_column(json, "name", functions_, [](auto& row) { return row.name; });
    write_column(json, "file", functions_, [](auto& row) { return row.file; });
    write_column(json, "image", functions_, [](auto& row) { return row.image; });
    json.end_object().key("frames").begin_object();
    write_column(json, "func", frames_, [](auto& row) { return row.function; });
    write_column(json, "line", frames_, [](auto& row) { return row.line; });
    write_column(json, "category", frames_, [](auto& row) { return unsigned(row.category); });
    json.end_object().key("stacks").begin_object();
    write_column(json, "frame", stacks_.nodes, [](auto& node) { return node.label; });
    write_column(json, "caller", stacks_.nodes, [this](auto& node) {
      return node.parent == LabelTree::kNoParent ? 0 : &node - &stacks_.nodes[node.parent];
    });
    json.end_object();
  }

  void write_threads(JsonWriter& json) const {
    profile::Table<profile::ThreadId, std::vector<Tally>> tallies(profile_.threads.size());
    for (const Tally& tally : tally_samples(profile_, stacks_))
      tallies[tally.thread].push_back(tally);
    const bool weighted = has_uneven_periods(profile_);
    json.key("threads").begin_array();
    for (const profile::ThreadId id : profile_.threads.ids()) {
      const profile::Thread& thread = profile_.threads[id];
      const profile::Process& process = profile_.processes[thread.process];
      json.begin_object().field("name", thread.name).field("tid", thread.tid);
      json.field("process", process.name).field("pid", process.pid);
      write_column(json, "stacks", tallies[id], [](auto& tally) { return tally.node; });
      write_column(json, "counts", tallies[id], [](auto& tally) { return tally.samples; });
      if (weighted) {
        write_column(json, "periods", tallies[id], [](auto& tally) { return tally.period; });
      }
      json.end_object();
    }
    json.end_array();
  }

  const profile::Profile& profile_;
  StringTable strings_;
  std::map<std::pair<uint32_t, uint32_t>, uint32_t> known_functions_;
  std::vector<PageFunction> functions_;
  std::vector<PageFrame> frames_;
  MergedStacks stacks_;
};

}  // namespace

void write_html(const profile::Profile& profile, const Options& options, Sink& out) {
  out.write(kPageBeforeProfile);
  Base64Sink base64(out);
  GzipSink gzip(base64);
  JsonWriter json(gzip);
  PageData(profile).write(json);
  gzip.finish();
  base64.finish();
  out.write(kPageAfterProfile);
  warn_if_too_large(gzip.bytes_written(), options);
}

}  // namespace jitagent::exporter
