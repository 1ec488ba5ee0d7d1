#include "agent/jvmti/smap.h"

#include <algorithm>
#include <charconv>

#include "agent/common/unicode.h"
#include "agent/jvmti/jvmti_result.h"
#include "libopagent.h"

namespace jitagent::jvmti {
namespace {

// Kotlin's file for code that has no line of its own.
constexpr std::string_view kKotlinFakeFile = "kotlin/jvm/internal/fake.kt";

void skip_blanks(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
}

bool take_mark(std::string_view& text, char mark) {
  skip_blanks(text);
  if (!text.starts_with(mark)) return false;
  text.remove_prefix(1);
  return true;
}

bool take_number(std::string_view& text, uint32_t& number) {
  skip_blanks(text);
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  text.remove_prefix(end - text.data());
  return error == std::errc();
}

// Lines end in LF, CR or both.
std::string_view take_line(std::string_view& text) {
  const size_t end = std::min(text.find_first_of("\r\n"), text.size());
  std::string_view line = text.substr(0, end);
  text.remove_prefix(std::min(end + (text.substr(end).starts_with("\r\n") ? 2 : 1), text.size()));
  skip_blanks(line);
  return line.substr(0, line.find_last_not_of(" \t") + 1);
}

// A JSP's path ends in its name. Kotlin gives a class's name there, whose package is the directory.
std::string path_of(std::string_view name, std::string_view path) {
  if (name.find('/') != name.npos) return std::string(name);
  return std::string(path.substr(0, path.rfind('/') + 1)).append(name);
}

std::string_view find_in_constant_pool(std::string_view pool) {
  constexpr std::string_view kStart = "SMAP\n";
  constexpr char kUtf8Tag = 1;
  for (size_t at = pool.find(kStart, 3); at != pool.npos; at = pool.find(kStart, at + 1)) {
    if (pool[at - 3] != kUtf8Tag) continue;
    return pool.substr(
        at, static_cast<uint8_t>(pool[at - 2]) << 8 | static_cast<uint8_t>(pool[at - 1]));
  }
  return {};
}

}  // namespace

class Smap::Parser {
 public:
  Parser(std::string_view text, std::string_view own_path) : text_(text), own_path_(own_path) {}

  std::optional<Smap> run() {
    if (take_line(text_) != "SMAP") return std::nullopt;
    take_line(text_);  // the generated file
    const std::string_view default_stratum = take_line(text_);
    char section = 0;
    while (!text_.empty()) {
      std::string_view line = take_line(text_);
      if (take_mark(line, '*')) {
        section = line.empty() ? '?' : line[0];
        if (section == 'O') return std::nullopt;  // embedded maps, which a compiler should resolve
        if (section == 'S') choose_stratum(line.substr(1), default_stratum);
      } else if (stratum_ != nullptr && !line.empty()) {
        if (section == 'F' && !add_file(line)) return std::nullopt;
        if (section == 'L' && !stratum_->add_lines(line)) return std::nullopt;
      }
    }
    if (section != 'E' || smap_.source_.stretches.empty()) return std::nullopt;
    return std::move(smap_);
  }

 private:
  void choose_stratum(std::string_view name, std::string_view default_stratum) {
    skip_blanks(name);
    stratum_ = name == "KotlinDebug" ? &smap_.call_sites_ : nullptr;
    if (name == default_stratum) stratum_ = &smap_.source_;
  }

  // "ID NAME", or "+ ID NAME" with a path on the next line.
  bool add_file(std::string_view line) {
    const bool has_path = take_mark(line, '+');
    uint32_t id = 0;
    if (!take_number(line, id)) return false;
    skip_blanks(line);
    std::string path = path_of(line, has_path ? take_line(text_) : "");
    if (line.empty() || path.size() > OP_MAX_NAME_LENGTH) return false;
    const bool is_own = path == own_path_;
    stratum_->files.push_back({id, std::move(path), is_own});
    return true;
  }

  std::string_view text_;
  std::string_view own_path_;
  Smap smap_;
  Stratum* stratum_ = nullptr;  // null in one that is of no use
};

// SOURCE_LINE [#FILE] [,COUNT] :CLASS_LINE [,STEP]. The file is that of the row before.
bool Smap::Stratum::add_lines(std::string_view row) {
  Stretch stretch{0, 1, 1, 0, stretches.empty() ? 0 : stretches.back().file_id};
  const auto optional = [&](char mark, uint32_t& number) {
    return !take_mark(row, mark) || take_number(row, number);
  };
  const bool valid = take_number(row, stretch.source_line) && optional('#', stretch.file_id) &&
                     optional(',', stretch.count) && take_mark(row, ':') &&
                     take_number(row, stretch.class_line) && optional(',', stretch.step);
  if (valid) stretches.push_back(stretch);
  return valid;
}

std::optional<Smap::Position> Smap::Stratum::map(uint32_t class_line) const {
  for (const Stretch& stretch : stretches) {
    if (class_line < stretch.class_line ||
        class_line - stretch.class_line >= uint64_t{stretch.count} * stretch.step) {
      continue;
    }
    const auto file = std::ranges::find(files, stretch.file_id, &File::id);
    if (file == files.end()) return Position{nullptr, 0};
    return Position{file->is_own ? nullptr : file->path.c_str(),
                    stretch.source_line + (class_line - stretch.class_line) / stretch.step};
  }
  return std::nullopt;
}

std::optional<Smap> Smap::parse(std::string_view text, std::string_view own_path) {
  return Parser(text, own_path).run();
}

Smap::Position Smap::map(uint32_t class_line) const {
  const Position position = source_.map(class_line).value_or(Position{nullptr, class_line});
  if (position.file == nullptr || position.file != kKotlinFakeFile) return position;
  return call_sites_.map(class_line).value_or(Position{nullptr, 0});
}

SmapAccess get_smap_access(jvmtiEnv* jvmti) {
  jvmtiCapabilities attribute{};
  attribute.can_get_source_debug_extension = 1;
  if (jvmti->AddCapabilities(&attribute) == JVMTI_ERROR_NONE) return SmapAccess::kAttribute;
  jvmtiCapabilities pool{};
  pool.can_get_constant_pool = 1;
  return jvmti->AddCapabilities(&pool) == JVMTI_ERROR_NONE ? SmapAccess::kConstantPool
                                                           : SmapAccess::kNone;
}

std::string read_smap_text(jvmtiEnv* jvmti, SmapAccess access, jclass of,
                           std::string_view own_path) {
  std::string text;
  if (access == SmapAccess::kAttribute) {
    JvmtiResult<char> attribute(jvmti);
    if (attribute.keep_if(jvmti->GetSourceDebugExtension(of, attribute.out()))) {
      agent::append_modified_utf8(text, attribute.get());
    }
  } else if (access == SmapAccess::kConstantPool && own_path.ends_with(".kt")) {
    JvmtiResult<unsigned char> pool(jvmti);
    jint count = 0;
    jint size = 0;
    if (pool.keep_if(jvmti->GetConstantPool(of, &count, &size, pool.out()))) {
      const std::string_view bytes(reinterpret_cast<const char*>(pool.get()), size);
      agent::append_modified_utf8(text, find_in_constant_pool(bytes));
    }
  }
  return text;
}

}  // namespace jitagent::jvmti
