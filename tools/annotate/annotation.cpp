#include "tools/annotate/annotation.h"

#include <fmt/core.h>
#include <sys/utsname.h>

#include <algorithm>

#include "tools/base/error.h"
#include "tools/base/text.h"

namespace jitagent::annotate {
namespace {

using profile::Profile;
using profile::SymbolId;
using report::Cost;
using report::Execution;

// All in instructions.
constexpr size_t kContext = 2;           // shown around a region's samples
constexpr size_t kLargestGap = 8;        // without samples, inside a region
constexpr size_t kLargestLoop = 100;     // that a region grows to hold
constexpr size_t kLongestSearch = 2000;  // for a loop's way round

constexpr double kStrayPercent = 2;  // of the body's hottest instruction

void add_cost(Cost& sum, const Cost& more) {
  sum.add(more.samples, more.period, Execution::kOther);
}

struct SampledAddress {
  Cost all;
  Cost chosen;
};

struct SampledBody {
  SymbolId symbol = SymbolId::kNone;
  profile::FrameId any_frame = profile::FrameId::kNone;
  Cost all;
  Cost chosen;
  std::map<uint64_t, SampledAddress> by_offset;
};

// A compiler also jumps backwards to return from a rare path at the end of the code. Only in a loop
// does the target lead back to the jump without leaving the code between the two.
bool leads_round(const std::vector<Instruction>& code, const std::vector<size_t>& targets,
                 Loop loop) {
  std::vector<bool> seen(loop.last - loop.first + 1);
  for (std::vector<size_t> pending{loop.first}; !pending.empty();) {
    const size_t at = pending.back();
    pending.pop_back();
    if (at < loop.first || at > loop.last || seen[at - loop.first]) continue;
    if (at == loop.last) return true;
    seen[at - loop.first] = true;
    const Instruction::Flow flow = code[at].flow;
    if (flow != Instruction::Flow::kJump && flow != Instruction::Flow::kStop)
      pending.push_back(at + 1);
    pending.push_back(targets[at]);
  }
  return false;
}

size_t index_at(const std::vector<Instruction>& code, uint64_t offset) {
  const auto after =
      std::upper_bound(code.begin(), code.end(), offset,
                       [](uint64_t a, const Instruction& b) { return a < b.offset; });
  return after - code.begin() - 1;
}

std::vector<Loop> find_loops(const std::vector<Instruction>& code, uint64_t runtime_addr) {
  const uint64_t size = code.back().offset + code.back().size;
  std::vector<size_t> targets(code.size(), SIZE_MAX);
  for (size_t i = 0; i < code.size(); ++i) {
    if (!code[i].target || code[i].flow == Instruction::Flow::kCall) continue;
    const uint64_t offset = *code[i].target - runtime_addr;
    if (offset < size) targets[i] = index_at(code, offset);
  }
  std::map<size_t, size_t> last_by_first;
  for (size_t i = 0; i < code.size(); ++i) {
    if (targets[i] < i && i - targets[i] <= kLongestSearch &&
        leads_round(code, targets, {targets[i], i})) {
      last_by_first[targets[i]] = i;
    }
  }
  std::vector<Loop> loops;
  loops.reserve(last_by_first.size());
  for (const auto& [first, last] : last_by_first) loops.push_back({first, last});
  return loops;
}

// The instructions around a sampled one: its innermost loop, if that is small.
Loop surroundings_of(size_t index, const std::vector<Loop>& loops) {
  Loop span{index, index};
  for (const Loop& loop : loops) {
    if (loop.first <= index && index <= loop.last && loop.last - loop.first < kLargestLoop)
      span = loop;
  }
  return span;
}

class Annotator {
 public:
  Annotator(const Profile& profile, profile::CodeReader& reader, const Options& options)
      : profile_(profile), reader_(reader), options_(options), disassembler_(architecture()) {}

  Annotation run() {
    std::vector<SampledBody> bodies = sampled_bodies();
    std::stable_sort(bodies.begin(), bodies.end(),
                     [](auto& a, auto& b) { return weight_of(a.chosen) > weight_of(b.chosen); });
    for (const SampledBody& body : bodies) {
      const profile::MachineCode code = reader_.code_of(body.symbol);
      if (code.bytes.empty()) {
        add_cost(result_.without_code, body.chosen);
      } else if (would_show(body.chosen)) {
        add_regions(body, code);
      }
    }
    if (candidates_.empty()) refuse();
    for (Candidate& candidate : candidates_) {
      describe(candidate.region);
      add_cost(result_.listed, candidate.chosen);
      result_.regions.push_back(std::move(candidate.region));
    }
    return std::move(result_);
  }

 private:
  struct Candidate {
    Cost chosen;
    Region region;
  };

  static uint64_t weight_of(const Cost& cost) {
    return cost.period != 0 ? cost.period : cost.samples;
  }

  // A recorder that was killed has not said.
  std::string architecture() const {
    utsname host{};
    return profile_.architecture.empty() && uname(&host) == 0 ? host.machine
                                                              : profile_.architecture;
  }

  // Whether the method is the sampled machine frame, or one of those inlined there.
  bool is_in(const report::Methods& methods, uint32_t method, profile::StackId stack) const {
    for (; stack != profile::StackId::kNone; stack = profile_.stacks[stack].caller) {
      const profile::FrameId frame = profile_.stacks[stack].frame;
      if (methods.of(frame) == method) return true;
      if (profile_.frames[frame].inline_depth == 0) break;
    }
    return false;
  }

  std::vector<SampledBody> sampled_bodies() {
    std::optional<report::Methods> methods;
    const uint32_t method = options_.method ? methods.emplace(profile_).find(*options_.method) : 0;
    if (methods) result_.method = methods->all()[method].name;

    std::map<SymbolId, SampledBody> by_symbol;
    for (const profile::Sample& sample : profile_.samples) {
      const profile::FrameId leaf = profile_.stacks[sample.stack].frame;
      const profile::Frame& frame = profile_.frames[leaf];
      Cost all;
      all.add(1, sample.period, Execution::kOther);
      const Cost chosen = !methods || is_in(*methods, method, sample.stack) ? all : Cost();
      add_cost(result_.chosen, chosen);
      if (frame.category == profile::Category::kInterpreter) {
        add_cost(result_.interpreted, chosen);
      } else if (frame.symbol == SymbolId::kNone) {
        add_cost(result_.without_code, chosen);
      } else {
        SampledBody& body = by_symbol[frame.symbol];
        SampledAddress& address =
            body.by_offset[frame.address - profile_.symbols[frame.symbol].address];
        body.symbol = frame.symbol;
        body.any_frame = leaf;
        add_cost(body.all, all);
        add_cost(body.chosen, chosen);
        add_cost(address.all, all);
        add_cost(address.chosen, chosen);
      }
    }
    std::vector<SampledBody> bodies;
    for (auto& [symbol, body] : by_symbol) {
      if (body.chosen.samples > 0) bodies.push_back(std::move(body));
    }
    return bodies;
  }

  bool would_show(const Cost& chosen) const {
    if (candidates_.empty() || weight_of(chosen) > weight_of(candidates_.front().chosen))
      return true;
    const bool is_full = options_.limit != 0 && candidates_.size() >= options_.limit;
    return reaches_threshold(chosen) &&
           (!is_full || weight_of(chosen) > weight_of(candidates_.back().chosen));
  }

  bool reaches_threshold(const Cost& chosen) const {
    return 100 * static_cast<double>(weight_of(chosen)) >=
           options_.threshold * static_cast<double>(weight_of(result_.chosen));
  }

  std::vector<Loop> hot_spans(const SampledBody& body, const std::vector<Instruction>& code,
                              const std::vector<Loop>& loops) const {
    if (options_.whole) return {{0, code.size() - 1}};
    // A stray sample beside a hot loop does not widen the region.
    uint64_t hottest = 0;
    for (const auto& [offset, address] : body.by_offset)
      hottest = std::max(hottest, weight_of(address.chosen));
    const double least =
        static_cast<double>(hottest) * std::min(options_.threshold, kStrayPercent) / 100;
    std::vector<Loop> pieces;
    for (const auto& [offset, address] : body.by_offset) {
      if (address.chosen.samples == 0 || static_cast<double>(weight_of(address.chosen)) < least)
        continue;
      pieces.push_back(surroundings_of(index_at(code, offset), loops));
    }
    std::sort(pieces.begin(), pieces.end(), [](Loop a, Loop b) { return a.first < b.first; });
    std::vector<Loop> spans;
    for (const Loop& piece : pieces) {
      if (spans.empty() || piece.first > spans.back().last + kLargestGap) spans.push_back(piece);
      spans.back().last = std::max(spans.back().last, piece.last);
    }
    for (Loop& span : spans) {
      span = {span.first - std::min(span.first, kContext),
              std::min(span.last + kContext, code.size() - 1)};
    }
    return spans;
  }

  void add_regions(const SampledBody& body, const profile::MachineCode& machine_code) {
    std::vector<uint64_t> starts;
    starts.reserve(body.by_offset.size());
    for (const auto& [offset, address] : body.by_offset) starts.push_back(offset);
    const std::vector<Instruction> code =
        disassembler_.decode(machine_code.bytes, machine_code.runtime_addr, starts);
    const std::vector<Loop> loops = find_loops(code, machine_code.runtime_addr);
    const profile::Frame& frame = profile_.frames[body.any_frame];

    for (const Loop& span : hot_spans(body, code, loops)) {
      Candidate candidate;
      Region& region = candidate.region;
      region.symbol = body.symbol;
      region.tier = report::tier_name(profile_, frame);
      region.body_addr = machine_code.runtime_addr;
      region.body_cost = body.all;
      for (size_t i = span.first; i <= span.last; ++i) {
        ListedInstruction& listed = region.instructions.emplace_back();
        listed.instruction = code[i];
        const auto sampled = body.by_offset.find(code[i].offset);
        if (sampled == body.by_offset.end()) continue;
        listed.cost = sampled->second.all;
        add_cost(region.cost, sampled->second.all);
        add_cost(candidate.chosen, sampled->second.chosen);
      }
      for (const Loop& loop : loops) {
        if (loop.first < span.first || loop.last > span.last) continue;
        region.loops.push_back({loop.first - span.first, loop.last - span.first});
      }
      if (would_show(candidate.chosen)) keep(std::move(candidate));
    }
  }

  void keep(Candidate candidate) {
    const auto place = std::partition_point(
        candidates_.begin(), candidates_.end(),
        [&](auto& other) { return weight_of(other.chosen) >= weight_of(candidate.chosen); });
    candidates_.insert(place, std::move(candidate));
    const bool too_many = options_.limit != 0 && candidates_.size() > options_.limit;
    if (too_many || (candidates_.size() > 1 && !reaches_threshold(candidates_.back().chosen))) {
      candidates_.pop_back();
    }
  }

  void describe(Region& region) {
    const uint64_t size = profile_.symbols[region.symbol].size;
    for (ListedInstruction& listed : region.instructions) {
      const Instruction& instruction = listed.instruction;
      listed.source = reader_.source_at(region.symbol, instruction.offset);
      const std::optional<uint64_t> address =
          instruction.target ? instruction.target : instruction.constant;
      const bool is_call = instruction.flow == Instruction::Flow::kCall;
      if (address && (is_call || *address - region.body_addr >= size)) {
        listed.target_name = reader_.name_at(region.symbol, *address);
      }
    }
  }

  [[noreturn]] void refuse() const {
    const std::string subject = result_.method.empty() ? "the recording" : result_.method;
    if (result_.chosen.samples == 0) {
      throw Error("no sample fell in the code of " + subject + " itself",
                  "`jitagent tree --callees` shows where its time goes.");
    }
    if (result_.interpreted.samples == result_.chosen.samples) {
      throw Error(
          subject + " was only sampled in the interpreter, so it has no machine code to show",
          "`jitagent report --by line` shows its hot lines.");
    }
    throw Error("the machine code of " + subject + " is not at hand",
                "annotate reads it from dumps and binaries. The kernel's code and code named by a "
                "perf map cannot be shown.");
  }

  const Profile& profile_;
  profile::CodeReader& reader_;
  const Options& options_;
  const Disassembler disassembler_;
  Annotation result_;
  std::vector<Candidate> candidates_;  // the hottest first
};

}  // namespace

Annotation annotate(const Profile& profile, profile::CodeReader& code, const Options& options) {
  return Annotator(profile, code, options).run();
}

std::string_view text_at(const SourceTexts& texts, const profile::SourcePosition& position) {
  const auto file = texts.find(position.file);
  if (file == texts.end() || position.line == 0 || position.line > file->second.size()) return {};
  return trimmed(file->second[position.line - 1]);
}

}  // namespace jitagent::annotate
