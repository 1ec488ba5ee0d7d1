// Folded stacks: a line is "root;caller;leaf COUNT".
#include <fmt/core.h>
#include <utf8.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "tools/base/error.h"
#include "tools/base/text.h"
#include "tools/inputs/saved_profile.h"
#include "tools/runtimes/java_names.h"
#include "tools/symbols/names.h"

namespace jitagent::inputs {
namespace {

using profile::Category;

constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
constexpr size_t kLongestFoldedLine = size_t{64} << 20;

// What Windows PowerShell makes of redirected output.
bool is_utf16(std::string_view start) {
  return start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff");
}

std::string from_utf16(std::string_view bytes) {
  const size_t high = bytes[0] == '\xff' ? 1 : 0;
  std::u16string units;
  for (size_t i = 2; i + 1 < bytes.size(); i += 2) {
    units += static_cast<char16_t>(static_cast<uint8_t>(bytes[i + high]) << 8 |
                                   static_cast<uint8_t>(bytes[i + 1 - high]));
  }
  std::string text;
  try {
    utf8::utf16to8(units.begin(), units.end(), std::back_inserter(text));
  } catch (const utf8::exception&) {
    text += "\n(not UTF-16)\n";  // refused with its line's number
  }
  return text;
}

size_t line_length(std::string_view text) {
  const size_t line_feed = std::min(text.find('\n'), text.size());
  return std::min(text.substr(0, line_feed).find('\r'), line_feed);
}

struct FoldedLine {
  std::string_view stack;
  double count = 0;
};

// Joined files may have a byte-order mark at any line's start.
std::string_view content_of(std::string_view line) {
  if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
  return trimmed(line);
}

std::optional<FoldedLine> parse_folded_line(std::string_view line) {
  const size_t number_start = line.find_last_of(" \t") + 1;
  FoldedLine parsed{trimmed(line.substr(0, number_start))};
  const char* end = line.data() + line.size();
  const auto result = std::from_chars(line.data() + number_start, end, parsed.count);
  const bool is_count = result.ec == std::errc() && result.ptr == end && parsed.count >= 0;
  return is_count && parsed.count < 0x1p53 ? std::optional(parsed) : std::nullopt;
}

bool is_ignored(std::string_view line) {
  return line.empty() || line.starts_with("# ") || line == "#";
}

class FoldedReader {
 public:
  explicit FoldedReader(SavedProfile& saved)
      : saved_(saved), thread_(saved.thread({.process_name = "all", .thread_name = "all"})) {}

  void feed(std::string_view piece) {
    while (!piece.empty()) {
      const size_t length = line_length(piece);
      unfinished_.append(piece.substr(0, length));
      if (unfinished_.size() > kLongestFoldedLine) fail("it is longer than 64 MiB");
      if (length == piece.size()) return;
      read_line();
      if (piece[length] == '\n') ++line_number_;
      piece.remove_prefix(length + 1);
    }
  }

  profile::Profile finish() {
    read_line();
    // Counts with decimals are times or shares, not samples.
    for (const auto& [stack, count] : lines_) {
      const auto weight = static_cast<uint64_t>(std::round(has_decimals_ ? count * 1000 : count));
      saved_.add({stack, thread_, has_decimals_ ? 0 : weight, weight});
    }
    if (has_marks_) {
      for (profile::Frame& frame : saved_.profile().frames) {
        if (frame.category == Category::kUnknown) frame.category = category_of_unmarked(frame);
      }
    }
    return saved_.finish({}, 0);
  }

 private:
  struct Level {
    size_t end;  // of the frame's text in its line
    profile::StackId stack;
  };

  [[noreturn]] void fail(std::string_view cause) const {
    throw Error(fmt::format("{}, line {}: {}", saved_.path(), line_number_, cause),
                "A line of folded stacks is frames between semicolons, a space and a number, as "
                "in: main;work 12");
  }

  void read_line() {
    const std::string_view line = content_of(unfinished_);
    if (!is_ignored(line)) {
      const std::optional<FoldedLine> parsed = parse_folded_line(line);
      if (!parsed) fail("it does not end in a count");
      has_decimals_ |= parsed->count != std::floor(parsed->count);
      saved_.spend(sizeof lines_[0]);
      if (parsed->count > 0) lines_.emplace_back(stack_of(parsed->stack), parsed->count);
    }
    unfinished_.clear();
  }

  // Sorted lines share most of their frames with the line before.
  profile::StackId stack_of(std::string_view text) {
    const size_t shared =
        std::mismatch(text.begin(), text.end(), previous_.begin(), previous_.end()).first -
        text.begin();
    while (!levels_.empty() && levels_.back().end >= shared) levels_.pop_back();
    previous_ = text;
    profile::StackId stack = levels_.empty() ? profile::StackId::kNone : levels_.back().stack;
    for (size_t begin = levels_.empty() ? 0 : levels_.back().end + 1; begin < text.size();) {
      const size_t end = std::min(text.find(';', begin), text.size());
      const std::string_view field = trimmed(text.substr(begin, end - begin));
      if (!field.empty()) levels_.push_back({end, stack = call(stack, field)});
      begin = end + 1;
    }
    return stack;
  }

  profile::StackId call(profile::StackId caller, std::string_view field) {
    key_ = field;
    auto [entry, is_new] = frames_.try_emplace(key_);
    if (is_new) entry.value() = frame_of(field);
    profile::Frame frame = entry->second;
    if (frame.category == Category::kInlined) {
      const profile::Profile& profile = saved_.profile();
      if (caller == profile::StackId::kNone) {
        frame.category = Category::kCompiled;
      } else if (!saved_.options().inline_frames) {
        return caller;
      } else {
        const int depth = profile.frames[profile.stacks[caller].frame].inline_depth + 1;
        frame.inline_depth = static_cast<uint16_t>(std::min(depth, UINT16_MAX));
      }
    }
    return saved_.call(caller, saved_.interner().frame(frame));
  }

  // The marks are those of flamegraph.pl and async-profiler.
  profile::Frame frame_of(std::string_view name) {
    constexpr std::pair<std::string_view, Category> kMarks[] = {{"_[j]", Category::kCompiled},
                                                                {"_[1]", Category::kCompiled},
                                                                {"_[i]", Category::kInlined},
                                                                {"_[0]", Category::kInterpreter},
                                                                {"_[k]", Category::kKernel}};
    saved_.spend(4 * name.size() + 256);
    profile::Interner& interner = saved_.interner();
    profile::Frame frame;
    profile::Image image{profile::ImageKind::kAnonymous, "[unknown]", "", ""};
    for (const auto& [mark, category] : kMarks) {
      if (name.size() <= mark.size() || !name.ends_with(mark)) continue;
      name.remove_suffix(mark.size());
      has_marks_ = true;
      frame.category = category;
      image.kind =
          category == Category::kKernel ? profile::ImageKind::kKernel : profile::ImageKind::kJit;
      image.name = category == Category::kKernel ? "[kernel.kallsyms]" : "[jit]";
      break;
    }
    if (frame.category == Category::kInterpreter) {
      frame.tier = interner.tier(profile::Tier::interpreted());
    }
    if (const std::string_view file = image_of_nameless(name); !file.empty()) {
      image.name = file;
      if (file.ends_with(".jo")) image.kind = profile::ImageKind::kJit;
      name = profile::kNoSymbols;
    }
    frame.function = interner.function(std::string(name), interner.image(image));
    std::string& short_name = saved_.profile().functions[frame.function].short_name;
    short_name =
        contains(name, "::") ? symbols::short_native_name(name) : runtimes::short_java_name(name);
    // async-profiler writes java/util/HashMap.get.
    if (short_name.empty() && image.name == "[jit]") short_name = base_name(name);
    return frame;
  }

  // Where managed frames are marked, the others are native.
  Category category_of_unmarked(const profile::Frame& frame) const {
    const profile::Function& function = saved_.profile().functions[frame.function];
    const profile::Image& image = saved_.profile().images[function.image];
    if (function.name == "Interpreter") return Category::kInterpreter;
    const bool is_generated = image.kind == profile::ImageKind::kJit || contains(image.name, " (");
    return is_generated || function.name == profile::kMissingCaller ? Category::kUnknown
                                                                    : Category::kNative;
  }

  SavedProfile& saved_;
  profile::ThreadId thread_;
  std::string unfinished_;
  uint64_t line_number_ = 1;
  std::string previous_;
  std::vector<Level> levels_;  // of previous_
  std::string key_;
  tsl::robin_map<std::string, profile::Frame> frames_;
  std::vector<std::pair<profile::StackId, double>> lines_;
  bool has_decimals_ = false;
  bool has_marks_ = false;
};

}  // namespace

bool looks_folded(std::string_view start) {
  constexpr size_t kEnough = size_t{1} << 20;
  if (is_utf16(start)) return looks_folded(from_utf16(start.substr(0, kEnough)));
  const auto is_control = [](char c) { return static_cast<uint8_t>(c) < ' ' && c != '\t'; };
  while (!start.empty()) {
    const size_t length = line_length(start);
    const std::string_view line = content_of(start.substr(0, length));
    if (std::any_of(line.begin(), line.end(), is_control)) return false;
    if (!is_ignored(line)) return parse_folded_line(line) || contains(line, ";");
    start.remove_prefix(std::min(length + 1, start.size()));
  }
  return false;
}

profile::Profile read_folded(std::string_view start, Unpacker& rest, SavedProfile& saved) {
  if (!saved.options().events.empty()) {
    throw Error(saved.path() + " holds folded stacks, which name no event", "Leave out --event.");
  }
  FoldedReader reader(saved);
  std::string utf16;
  for (const bool is_wide = is_utf16(start); !start.empty(); start = rest.next()) {
    if (is_wide) {
      saved.spend(4 * start.size());
      utf16 += start;
    } else {
      reader.feed(start);
    }
  }
  if (!utf16.empty()) reader.feed(from_utf16(utf16));
  return reader.finish();
}

}  // namespace jitagent::inputs
