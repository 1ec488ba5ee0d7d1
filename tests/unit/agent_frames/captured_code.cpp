#include "tests/unit/agent_frames/captured_code.h"

#include <zlib.h>

#include <algorithm>
#include <map>
#include <sstream>
#include <stdexcept>

namespace jitagent::test {
namespace {

std::string read_compressed(const std::string& path) {
  gzFile file = gzopen(path.c_str(), "rb");
  if (file == nullptr) throw std::runtime_error("cannot read " + path);
  std::string text;
  char chunk[4096];
  for (int size = 0; (size = gzread(file, chunk, sizeof chunk)) > 0;) text.append(chunk, size);
  gzclose(file);
  return text;
}

std::string to_text(Architecture architecture, const op_unwind_value& value) {
  static const char* const kNames[] = {"rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp",
                                       "r8",  "r9",  "r10", "r11", "r12", "r13", "r14", "r15"};
  if (value.source == OP_UNWIND_UNKNOWN) return "?";
  std::string text = architecture == Architecture::kX86_64 ? kNames[value.reg]
                     : value.reg == 31                     ? "sp"
                                                           : "x" + std::to_string(value.reg);
  text += (value.offset < 0 ? "" : "+") + std::to_string(value.offset);
  if (value.source != OP_UNWIND_REGISTER) text = "[" + text + "]";
  if (value.addend != 0) text += "+" + std::to_string(value.addend);
  return value.source == OP_UNWIND_INDIRECT ? "[" + text + "]" : text;
}

std::vector<CapturedCode> read_fixture(CapturedJdk jdk) {
  const std::string architecture = jdk.architecture == Architecture::kX86_64 ? "x86_64" : "aarch64";
  std::istringstream text(read_compressed(JITAGENT_FIXTURES "/hotspot/" + architecture + "-jdk" +
                                          std::to_string(jdk.version) + ".txt.gz"));
  std::vector<CapturedCode> pieces;
  std::string line;
  std::getline(text, line);  // the JDK's version
  while (std::getline(text, line)) {
    if (line.starts_with('@')) {
      CapturedCode& piece = pieces.emplace_back();
      piece.architecture = jdk.architecture;
      std::string kind;
      std::istringstream head(line.substr(1));
      std::getline(head >> kind >> std::hex >> piece.vma >> std::ws, piece.name);
      piece.kind = kind == "method" ? OP_CODE_COMPILED
                   : kind == "stub" ? OP_CODE_STUB
                                    : OP_CODE_INTERPRETER;
      continue;
    }
    CapturedCode& piece = pieces.back();
    const size_t tab = line.find('\t');
    const std::vector<uint8_t> bytes = from_hex(line.substr(0, tab));
    piece.instructions.push_back({static_cast<uint32_t>(piece.bytes.size()),
                                  static_cast<uint32_t>(bytes.size()), line.substr(tab + 1)});
    piece.bytes.insert(piece.bytes.end(), bytes.begin(), bytes.end());
  }
  return pieces;
}

}  // namespace

std::vector<CapturedJdk> all_captured_jdks() {
  std::vector<CapturedJdk> jdks = {{Architecture::kX86_64, 8}};
  for (const int version : {11, 17, 21, 25}) {
    jdks.push_back({Architecture::kX86_64, version});
    jdks.push_back({Architecture::kAarch64, version});
  }
  return jdks;
}

std::string describe_rule_at(Architecture architecture, const jvmti::frames::RuleList& rules,
                             size_t offset) {
  if (rules.empty()) throw std::runtime_error("the code has no rules");
  const auto rule = std::find_if(rules.rbegin(), rules.rend(),
                                 [=](const op_unwind_rule& r) { return r.begin <= offset; });
  return to_text(architecture, rule->stack_pointer) + " " +
         to_text(architecture, rule->return_address) + " " +
         to_text(architecture, rule->frame_pointer);
}

size_t CapturedCode::index_of(std::string_view start, size_t from) const {
  for (size_t i = from; i < instructions.size(); ++i) {
    if (instructions[i].text.starts_with(start)) return i;
  }
  throw std::runtime_error(name + " has no " + std::string(start));
}

const std::vector<CapturedCode>& captured_code(CapturedJdk jdk) {
  static std::map<CapturedJdk, std::vector<CapturedCode>> by_jdk;
  if (!by_jdk.contains(jdk)) by_jdk[jdk] = read_fixture(jdk);
  return by_jdk[jdk];
}

const CapturedCode& captured_code(CapturedJdk jdk, std::string_view part) {
  for (const CapturedCode& piece : captured_code(jdk)) {
    if (piece.name.find(part) != std::string::npos) return piece;
  }
  throw std::runtime_error("no captured code is called " + std::string(part));
}

std::vector<uint8_t> from_hex(std::string_view digits) {
  std::vector<uint8_t> bytes;
  bool starts_byte = true;
  for (const char digit : digits) {
    if (digit == ' ') continue;
    if (starts_byte) bytes.push_back(0);
    bytes.back() = bytes.back() * 16 + (digit <= '9' ? digit - '0' : digit - 'a' + 10);
    starts_byte = !starts_byte;
  }
  return bytes;
}

}  // namespace jitagent::test
