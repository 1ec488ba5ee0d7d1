// Collapsed stacks: "root;caller;leaf COUNT", each stack once, in order of their names.
#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "tools/base/parallel.h"
#include "tools/base/text.h"
#include "tools/export/formats.h"
#include "tools/export/stack_walk.h"
#include "tools/export/string_table.h"

namespace jitagent::exporter {
namespace {

// The format has no way to escape its separator.
std::string field(std::string_view name) {
  std::string text = printable(name);
  std::replace(text.begin(), text.end(), ';', ':');
  return text;
}

// The marks of flamegraph.pl's "java" palette, and async-profiler's two for tiers.
std::string_view annotation(const profile::Profile& profile, const profile::Frame& frame) {
  switch (kind_of(profile, frame.category, frame.tier)) {
    case CodeKind::kCompiled:
      return "_[j]";
    case CodeKind::kBaseline:
      return "_[1]";
    case CodeKind::kInlined:
      return "_[i]";
    case CodeKind::kKernel:
      return "_[k]";
    case CodeKind::kInterpreter:
      return is_interpreter_itself(profile, frame) ? "" : "_[0]";
    default:
      return "";
  }
}

// What each frame is called in a line.
Ranking<std::string> frame_fields(const profile::Profile& profile, bool annotate) {
  struct Known {
    std::string_view mark;
    uint32_t field = 0;
  };
  profile::Table<profile::FunctionId, Known> latest(profile.functions.size());
  StringTable fields;
  std::vector<uint32_t> field_of;
  field_of.reserve(profile.frames.size());
  for (const profile::Frame& frame : profile.frames) {
    const std::string_view mark = annotate ? annotation(profile, frame) : "";
    Known& known = latest[frame.function];
    if (known.field == 0 || known.mark != mark) {
      known = {mark, fields.index_of(field(function_name(profile, frame.function)).append(mark))};
    }
    field_of.push_back(known.field);
  }
  Ranking<std::string> ranking({fields.strings().begin(), fields.strings().end()});
  for (uint32_t& index : field_of) index = ranking.ranks[index];
  ranking.ranks = std::move(field_of);
  return ranking;
}

Ranking<std::string> thread_prefixes(const profile::Profile& profile, bool thread_frames) {
  std::vector<std::string> prefixes;
  for (const profile::Thread& thread : profile.threads) {
    const std::string& process = profile.processes[thread.process].name;
    prefixes.push_back(thread_frames ? field(process) + ';' + field(thread.name) + ';' : "");
  }
  return Ranking(prefixes);
}

class FoldedWriter {
 public:
  FoldedWriter(const profile::Profile& profile, const Options& options)
      : fields_(frame_fields(profile, options.annotate)),
        prefixes_(thread_prefixes(profile, options.thread_frames)),
        lines_(prefixes_.distinct.size()) {
    nodes_.reserve(profile.stacks.size());
    std::vector<uint32_t> path;
    for (StackWalk walk(profile, fields_.ranks); walk.next();) {
      const auto node = static_cast<uint32_t>(nodes_.size());
      path.resize(walk.depth());
      nodes_.push_back({path.empty() ? kNoCaller : path.back(), walk.label()});
      path.push_back(node);
      for (const uint32_t index : walk.samples()) {
        const profile::Sample& sample = profile.samples[index];
        std::vector<Line>& lines = lines_[prefixes_.ranks[profile::index_of(sample.thread)]];
        if (lines.empty() || lines.back().node != node) lines.push_back({node, 0});
        lines.back().cost += options.periods ? sample.period : 1;
      }
    }
  }

  // Copying hundreds of megabytes into the file takes as long as making them, so other threads
  // make them.
  void write(Sink& out) const {
    std::deque<std::future<std::string>> batches;
    const auto write_oldest = [&] {
      std::string text = batches.front().get();
      batches.pop_front();
      out.write(text);
      return text;
    };
    for (size_t prefix = 0; prefix < lines_.size(); ++prefix) {
      for (std::span<const Line> rest = lines_[prefix]; !rest.empty();) {
        const std::span<const Line> lines = rest.first(std::min(rest.size(), kBatchLines));
        rest = rest.subspan(lines.size());
        std::string spare = batches.size() > worker_count() ? write_oldest() : "";
        batches.push_back(in_background([this, prefix, lines, text = std::move(spare)]() mutable {
          text.clear();
          append_lines(prefixes_.distinct[prefix], lines, text);
          return std::move(text);
        }));
      }
    }
    while (!batches.empty()) write_oldest();
  }

 private:
  static constexpr uint32_t kNoCaller = UINT32_MAX;
  static constexpr size_t kBatchLines = 256;

  struct Node {
    uint32_t caller;
    uint32_t field;
  };
  struct Line {
    uint32_t node;
    uint64_t cost;
  };

  // A line shares most of its text with the one before, so only its end is put together again.
  void append_lines(const std::string& prefix, std::span<const Line> lines,
                    std::string& out) const {
    struct Written {
      uint32_t node;
      size_t end;  // in `text`, after the node's separator
    };
    std::string text = prefix;
    std::vector<Written> path{{kNoCaller, text.size()}};
    std::vector<uint32_t> added;
    for (const Line& line : lines) {
      // Nodes are numbered by a walk, so a caller that came no later than the last line is on its
      // path.
      uint32_t shared = line.node;
      const bool is_first = path.size() == 1;
      for (; shared != kNoCaller && (is_first || shared > path.back().node);
           shared = nodes_[shared].caller) {
        added.push_back(shared);
      }
      while (path.back().node != shared) path.pop_back();
      text.resize(path.back().end);
      for (; !added.empty(); added.pop_back()) {
        text.append(fields_.distinct[nodes_[added.back()].field]).push_back(';');
        path.push_back({added.back(), text.size()});
      }
      out.append(text).back() = ' ';
      out.append(fmt::format_int(line.cost).c_str()).push_back('\n');
    }
  }

  Ranking<std::string> fields_;
  Ranking<std::string> prefixes_;
  std::vector<std::vector<Line>> lines_;  // by prefix
  std::vector<Node> nodes_;
};

}  // namespace

void write_folded(const profile::Profile& profile, const Options& options, Sink& out) {
  FoldedWriter(profile, options).write(out);
}

}  // namespace jitagent::exporter
