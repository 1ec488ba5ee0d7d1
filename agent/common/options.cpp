#include "agent/common/options.h"

#include <fmt/format.h>

#include <numeric>
#include <vector>

#include "agent/common/messages.h"
#include "libopagent/setting_text.h"

namespace jitagent::agent {
namespace {

using setting_text::is_word;
using setting_text::trim;

constexpr std::string_view kHelp =
    R"(jitagent options, separated by commas:
  dir=PATH              make the dump's directory here; %p is the pid (JITDUMPDIR, else /tmp)
  lines=on|off          record source lines and inline stacks (on)
  unwind=on|off         JVM: record tables for perf record --call-graph dwarf (off)
  interpreted=on|off    JVM, with unwind=on: record the names of interpreted methods (on)
  perf=on|off           record what only perf reads; off is cheaper, and enough for jitagent (on)
  max-size=SIZE         cap the dump: 512k, 64m, 2g or unlimited (OPAGENT_MAX_SIZE, else 1g)
  format=perf|oprofile  the dump's format (OPAGENT_FORMAT, else perf)
  stop                  JVM, on a later attach: end the dump
  verbose               say where the dump is and what went into it
  help, version
)";

bool set_switch(std::string_view value, bool& to) {
  const auto is = [&](const char* word) { return is_word(value, word); };
  const bool on = value.empty() || is("on") || is("true") || is("yes") || is("1");
  if (!on && !is("off") && !is("false") && !is("no") && !is("0")) return false;
  to = on;
  return true;
}

template <bool Options::*kField>
bool set_flag(std::string_view value, Options& options) {
  return set_switch(value, options.*kField);
}

// jcmd cuts unquoted options at the first '=', so that "lines=off" arrives as "lines".
template <bool Options::*kField>
bool set_choice(std::string_view value, Options& options) {
  return !value.empty() && set_switch(value, options.*kField);
}

bool set_dir(std::string_view value, Options& options) {
  options.dir = value;
  return !value.empty();
}

bool set_max_size(std::string_view value, Options& options) {
  options.max_size = setting_text::parse_size_cap(value).value_or(0);
  return options.max_size != 0;
}

bool set_format(std::string_view value, Options& options) {
  options.format = setting_text::parse_format(value).value_or(OP_FORMAT_DEFAULT);
  return options.format != OP_FORMAT_DEFAULT;
}

struct Known {
  std::string_view name;
  bool (*set)(std::string_view value, Options& options);
  std::string_view takes;
};

constexpr Known kKnown[] = {
    {"dir", set_dir, "a directory, as in dir=/var/tmp"},
    {"lines", set_choice<&Options::lines>, "on or off"},
    {"unwind", set_choice<&Options::unwind>, "on or off"},
    {"interpreted", set_choice<&Options::interpreted>, "on or off"},
    {"perf", set_choice<&Options::perf>, "on or off"},
    {"max-size", set_max_size, "a whole size of at least 1k, as in max-size=64m"},
    {"format", set_format, "perf or oprofile"},
    {"stop", set_flag<&Options::stop>, "no value"},
    {"verbose", set_flag<&Options::verbose>, "on or off"},
    {"help", set_flag<&Options::help>, "no value"},
    {"version", set_flag<&Options::version>, "no value"},
};

// MAX_SIZE, --max-size and maxSize are all max-size.
std::string letters_of(std::string_view name) {
  std::string letters;
  for (const char c : name) {
    if (c != '-' && c != '_' && c != ' ') letters += setting_text::lower(c);
  }
  return letters;
}

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

std::string unknown_option(std::string_view name) {
  const std::string typed = letters_of(name);
  const Known* nearest = nullptr;
  size_t nearest_distance = 3;
  for (const Known& known : kKnown) {
    const std::string letters = letters_of(known.name);
    const bool overlaps = typed.size() > 2 &&
                          (typed.starts_with(letters) || letters.find(typed) != std::string::npos);
    const size_t distance = overlaps ? 1 : edit_distance(typed, letters);
    if (distance < std::min(nearest_distance, typed.size())) {
      nearest = &known;
      nearest_distance = distance;
    }
  }
  return nearest != nullptr
             ? fmt::format("unknown option '{}'; did you mean '{}'?", name, nearest->name)
             : fmt::format("unknown option '{}'; the option 'help' lists them all.", name);
}

std::string_view unquote(std::string_view text) {
  text = trim(text);
  const bool quoted =
      text.size() >= 2 && text.front() == text.back() && (text[0] == '"' || text[0] == '\'');
  return quoted ? trim(text.substr(1, text.size() - 2)) : text;
}

// Returns the mistake, if there is one.
std::string apply(std::string_view item, Options& options) {
  const size_t equals = item.find('=');
  const std::string_view name = trim(item.substr(0, equals));
  const std::string_view value = equals == item.npos ? "" : unquote(item.substr(equals + 1));
  for (const Known& known : kKnown) {
    if (letters_of(known.name) != letters_of(name)) continue;
    if (known.set(value, options)) return {};
    if (!value.empty())
      return fmt::format("'{}' takes {}, not '{}'.", known.name, known.takes, value);
    return fmt::format("'{}' takes {} (jcmd needs the options in quotes: '\"{}=...\"').",
                       known.name, known.takes, known.name);
  }
  return unknown_option(name);
}

}  // namespace

ParsedOptions parse_options(std::string_view text) {
  ParsedOptions parsed;
  int item_count = 0;
  for (text = unquote(text); !text.empty() && parsed.error.empty();) {
    const size_t comma = std::min(text.find(','), text.size());
    const std::string_view item = trim(text.substr(0, comma));
    text.remove_prefix(std::min(comma + 1, text.size()));
    if (item.empty()) continue;
    parsed.error = apply(item, parsed.options);
    ++item_count;
  }
  const int question_count = (parsed.options.help ? 1 : 0) + (parsed.options.version ? 1 : 0);
  parsed.options.only_asks = question_count != 0 && question_count == item_count;
  return parsed;
}

std::optional<Options> read_options(const char* text) {
  ParsedOptions parsed = parse_options(text != nullptr ? text : "");
  if (!parsed.error.empty()) {
    say(parsed.error + " These options were not applied; the application runs on.");
    return std::nullopt;
  }
  if (parsed.options.version) say_verbatim("jitagent " JITAGENT_VERSION "\n");
  if (parsed.options.help) say_verbatim(kHelp);
  return std::move(parsed.options);
}

}  // namespace jitagent::agent
