#include "tests/unit/agent_frames/captured_code.h"

#include <zlib.h>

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

std::vector<CapturedCode> read_fixture(int jdk) {
  std::istringstream text(
      read_compressed(JITAGENT_FIXTURES "/hotspot/jdk" + std::to_string(jdk) + ".txt.gz"));
  std::vector<CapturedCode> pieces;
  std::string line;
  std::getline(text, line);  // the JDK's version
  while (std::getline(text, line)) {
    if (line.starts_with('@')) {
      CapturedCode& piece = pieces.emplace_back();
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

size_t CapturedCode::index_of(std::string_view start, size_t from) const {
  for (size_t i = from; i < instructions.size(); ++i) {
    if (instructions[i].text.starts_with(start)) return i;
  }
  throw std::runtime_error(name + " has no " + std::string(start));
}

const std::vector<CapturedCode>& captured_code(int jdk) {
  static std::map<int, std::vector<CapturedCode>> by_jdk;
  if (!by_jdk.contains(jdk)) by_jdk[jdk] = read_fixture(jdk);
  return by_jdk[jdk];
}

const CapturedCode& captured_code(int jdk, std::string_view part) {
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
