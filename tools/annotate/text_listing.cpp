#include <algorithm>

#include "tools/annotate/annotation.h"
#include "tools/base/text.h"

namespace jitagent::annotate {
namespace {

using profile::SourcePosition;
using report::Style;

constexpr size_t kShareWidth = 6;
constexpr size_t kMnemonicWidth = 7;
constexpr size_t kMostLanes = 4;

// Draws each loop as a bracket to the left of its instructions, an inner one further right.
class LoopLanes {
 public:
  LoopLanes(const std::vector<Loop>& loops, const report::Terminal& terminal)
      : terminal_(terminal) {
    for (const Loop& loop : loops) {
      size_t lane = 0;
      for (size_t i = 0; i < lanes_.size(); ++i) {
        if (lanes_[i].back().last >= loop.first) lane = i + 1;
      }
      if (lane == kMostLanes) continue;
      if (lane == lanes_.size()) lanes_.emplace_back();
      lanes_[lane].push_back(loop);
    }
  }

  size_t width() const { return lanes_.size(); }

  // `is_above`: for a line of source in front of the instruction.
  std::string at(size_t index, bool is_above) const {
    std::string text;
    for (const std::vector<Loop>& lane : lanes_) {
      std::string_view glyph = " ";
      for (const Loop& loop : lane) {
        if (index == loop.first && !is_above) glyph = terminal_.glyph("┌", "/");
        if (index > loop.first && index <= loop.last) glyph = terminal_.glyph("│", "|");
        if (index == loop.last && !is_above) glyph = terminal_.glyph("└", "\\");
      }
      text += glyph;
    }
    return terminal_.styled(text, Style::kCyan);
  }

 private:
  const report::Terminal& terminal_;
  std::vector<std::vector<Loop>> lanes_;
};

class RegionWriter {
 public:
  RegionWriter(const profile::Profile& profile, const Region& region, const SourceTexts& texts,
               const report::Terminal& terminal, Sink& out)
      : profile_(profile),
        region_(region),
        symbol_(profile.symbols[region.symbol]),
        texts_(texts),
        terminal_(terminal),
        out_(out),
        lanes_(region.loops, terminal),
        offset_width_(fmt::format("{:x}", symbol_.size).size()) {}

  void write(size_t number) {
    const profile::Function& function = profile_.functions[symbol_.function];
    const bool is_short = terminal_.width != 0 && !function.short_name.empty();
    out_.write(
        terminal_.wrapped(fmt::format("Region {}: {:.2f}% of all ({}) in {}", number,
                                      share(region_.cost), counted(region_.cost.samples, "sample"),
                                      printable(is_short ? function.short_name : function.name)),
                          Style::kBold));
    const profile::Image& image = profile_.images[symbol_.image];
    const std::string module = image.kind == profile::ImageKind::kJit ? "" : " in " + image.name;
    out_.write(
        terminal_.wrapped(printable(fmt::format("{}{}, {} at {:#x}; the whole body has {:.2f}%",
                                                region_.tier, module, counted(symbol_.size, "byte"),
                                                region_.body_addr, share(region_.body_cost))),
                          Style::kDim));
    out_.put('\n');
    const std::vector<SourcePosition>* shown = nullptr;
    for (size_t i = 0; i < region_.instructions.size(); ++i) {
      const std::vector<SourcePosition>& source = region_.instructions[i].source;
      if (shown == nullptr ? !source.empty() : source != *shown) write_source(i);
      shown = &source;
      write_instruction(i);
    }
    out_.put('\n');
  }

 private:
  double share(const report::Cost& cost) const {
    return percent_of(cost, report::only_event(profile_));
  }

  // What is left of a line after the share, the loops and `used` more columns.
  size_t room(size_t used) const {
    used += kShareWidth + lanes_.width() + 2;
    return terminal_.width == 0 ? SIZE_MAX / 2 : terminal_.width - std::min(terminal_.width, used);
  }

  void write_line(std::string_view share_text, std::string_view lanes, std::string_view rest) {
    out_.print("{} {} {}\n", share_text, lanes, rest);
  }

  // "Shop.main:12 > Prices.of:30 > Tax.rate (Tax.java:8)". The outermost calls give way first.
  std::string inline_stack(const std::vector<SourcePosition>& source, size_t width) const {
    if (source.empty()) return "(no line)";
    const auto name_of = [](const SourcePosition& position) {
      return printable(position.short_name.empty() ? position.function : position.short_name);
    };
    const auto line_of = [](const SourcePosition& position) {
      return position.line == 0 ? "" : fmt::format(":{}", position.line);
    };
    std::string text = name_of(source.back());
    if (!source.back().file.empty()) {
      text +=
          fmt::format(" ({}{})", printable(base_name(source.back().file)), line_of(source.back()));
    }
    const std::string_view more = terminal_.glyph("… › ", ".. > ");
    for (size_t i = source.size() - 1; i-- > 0;) {
      const std::string call =
          name_of(source[i]) + line_of(source[i]).append(terminal_.glyph(" › ", " > "));
      if (report::display_width(call + text) + (i > 0 ? report::display_width(more) : 0) > width) {
        text.insert(0, more);
        break;
      }
      text.insert(0, call);
    }
    return terminal_.cut_start(text, width);
  }

  void write_source(size_t index) {
    const std::vector<SourcePosition>& source = region_.instructions[index].source;
    const std::string blank(kShareWidth, ' ');
    const std::string lanes = lanes_.at(index, true);
    const std::string stack = inline_stack(source, room(2));
    std::string text(source.empty() ? "" : text_at(texts_, source.back()));
    std::replace(text.begin(), text.end(), '\t', ' ');
    text = printable(text);
    const std::string place = terminal_.styled("; " + stack, Style::kDim);
    if (text.empty()) return write_line(blank, lanes, place);
    if (report::display_width(stack + text) <= room(4)) {
      return write_line(blank, lanes, place + "  " + terminal_.styled(text, Style::kGreen));
    }
    write_line(blank, lanes, place);
    write_line(blank, lanes,
               terminal_.styled("; ", Style::kDim) +
                   terminal_.styled(terminal_.cut_end(text, room(2)), Style::kGreen));
  }

  std::string text_of(const ListedInstruction& listed) const {
    const Instruction& instruction = listed.instruction;
    std::string operands = instruction.operands;
    if (instruction.target && !listed.target_name.empty()) {
      operands += listed.target_name;
    } else if (instruction.target) {
      const uint64_t offset = *instruction.target - region_.body_addr;
      operands += offset < symbol_.size ? fmt::format("+{:0{}x}", offset, offset_width_)
                                        : fmt::format("{:#x}", *instruction.target);
    } else if (!listed.target_name.empty()) {
      operands += "  ; " + listed.target_name;
    }
    const std::string mnemonic = instruction.mnemonic.empty() ? "(bytes)" : instruction.mnemonic;
    return operands.empty()
               ? mnemonic
               : fmt::format("{:<{}} {}", mnemonic, kMnemonicWidth, printable(operands));
  }

  void write_instruction(size_t index) {
    const ListedInstruction& listed = region_.instructions[index];
    const double percent = 100 * share(listed.cost) / std::max(share(region_.cost), 1e-12);
    const Style heat = report::heat_of(percent);
    const std::string share_text = listed.cost.samples == 0 ? "" : fmt::format("{:.1f}%", percent);
    const std::string offset = fmt::format("+{:0{}x}", listed.instruction.offset, offset_width_);
    write_line(
        terminal_.styled(fmt::format("{:>{}}", share_text, kShareWidth), heat),
        lanes_.at(index, false),
        terminal_.styled(offset, Style::kDim) + "  " +
            terminal_.styled(terminal_.cut_end(text_of(listed), room(offset.size() + 2)), heat));
  }

  const profile::Profile& profile_;
  const Region& region_;
  const profile::Symbol& symbol_;
  const SourceTexts& texts_;
  const report::Terminal& terminal_;
  Sink& out_;
  const LoopLanes lanes_;
  const size_t offset_width_;
};

}  // namespace

void write_text(const profile::Profile& profile, const Annotation& annotation,
                const SourceTexts& texts, const report::Terminal& terminal, Sink& out) {
  const profile::Event& event = report::only_event(profile);
  out.write(terminal.wrapped(report::describe_event(event), Style::kBold));
  if (!annotation.method.empty()) {
    out.write(terminal.wrapped(fmt::format("{:.1f}% fell in the code of {}",
                                           percent_of(annotation.chosen, event),
                                           printable(annotation.method))));
  }
  out.put('\n');
  for (size_t i = 0; i < annotation.regions.size(); ++i) {
    RegionWriter(profile, annotation.regions[i], texts, terminal, out).write(i + 1);
  }

  report::Cost other = annotation.chosen;
  for (const report::Cost* part :
       {&annotation.listed, &annotation.interpreted, &annotation.without_code}) {
    other.samples -= part->samples;
    other.period -= part->period;
  }
  Strings parts;
  const auto mention = [&](const report::Cost& cost, std::string_view where) {
    if (cost.samples > 0)
      parts.push_back(fmt::format("{:.1f}% {}", percent_of(cost, event), where));
  };
  mention(other, "in colder regions (see --limit and --threshold)");
  mention(annotation.interpreted, "in the interpreter");
  mention(annotation.without_code, "in code that is not at hand");
  if (!parts.empty())
    out.write(terminal.wrapped("Not shown: " + join(parts, ", ") + ".", Style::kDim));
}

}  // namespace jitagent::annotate
