#include "tests/unit/export/readers.h"

#include <stdexcept>

#define RAPIDJSON_ASSERT(condition) ((condition) ? void() : throw std::runtime_error(#condition))
#define RAPIDJSON_NOEXCEPT_ASSERT(condition)
#define ZLIB_CONST
#include <fmt/core.h>
#include <rapidjson/document.h>
#include <rapidjson/pointer.h>
#include <rapidjson/writer.h>
#include <zlib.h>

#include <functional>
#include <protozero/pbf_reader.hpp>

namespace jitagent::test {
namespace {

using rapidjson::Value;

void expect(bool condition, const char* what) {
  if (!condition) throw std::runtime_error(what);
}

rapidjson::Document parse(const std::string& json) {
  rapidjson::Document document;
  document.Parse<rapidjson::kParseValidateEncodingFlag>(json.c_str());
  expect(!document.HasParseError(), "invalid JSON");
  return document;
}

std::string text_of(const Value& value) {
  return {value.GetString(), value.GetStringLength()};
}

std::string frame_text(bool inlined, const std::string& name, uint64_t line) {
  return fmt::format(";{}{}:{}", inlined ? "+" : "", name, line);
}

// A protocol buffer by field number.
class Message {
 public:
  explicit Message(const std::string& bytes) {
    for (protozero::pbf_reader reader(bytes); reader.next();) {
      const uint32_t field = reader.tag();
      if (reader.wire_type() == protozero::pbf_wire_type::varint) {
        numbers_[field].push_back(reader.get_uint64());
      } else {
        parts_[field].push_back(reader.get_string());
      }
    }
  }

  uint64_t number(uint32_t field) { return numbers_[field].empty() ? 0 : numbers_[field].back(); }
  const std::vector<uint64_t>& numbers(uint32_t field) { return numbers_[field]; }
  const std::vector<std::string>& parts(uint32_t field) { return parts_[field]; }

  std::vector<uint64_t> packed(uint32_t field) {
    const std::string& bytes = parts(field).at(0);
    std::vector<uint64_t> values;
    for (const char *at = bytes.data(), *end = at + bytes.size(); at != end;) {
      values.push_back(protozero::decode_varint(&at, end));
    }
    return values;
  }

  // The messages in a repeated field, by their id.
  std::map<uint64_t, Message> table(uint32_t field) {
    std::map<uint64_t, Message> rows;
    for (const std::string& bytes : parts(field)) {
      Message row(bytes);
      expect(row.number(1) != 0 && rows.emplace(row.number(1), row).second, "bad id");
    }
    return rows;
  }

 private:
  std::map<uint32_t, std::vector<uint64_t>> numbers_;
  std::map<uint32_t, std::vector<std::string>> parts_;
};

std::string page_data(const std::string& html) {
  const size_t start = html.find('>', html.find("<script id=\"profile\"")) + 1;
  return gunzip(from_base64(html.substr(start, html.find('<', start) - start)));
}

PageRecording read_recording(const Value& description, const Value& recording,
                             const std::function<uint64_t()>& next) {
  PageRecording result;
  std::vector<std::string> frames(recording["frameCount"].GetUint());
  unsigned function = 0;
  for (std::string& frame : frames) {
    function += next();
    const uint64_t line = next();
    const std::string kind = text_of(description["kinds"].GetArray()[next()]["key"]);
    const std::string name = text_of(description["functions"]["name"][function]);
    frame = frame_text(kind == "inlined", name, line);
    result.frames.push_back(
        fmt::format("{}/{}/{}", name, kind, text_of(recording["tiers"].GetArray()[next()])));
  }
  std::vector<std::string> stacks(recording["stackCount"].GetUint());
  std::vector<std::string> path{""};
  for (std::string& stack : stacks) {
    const uint64_t code = next();
    if (code % 2 == 1) path.resize(path.size() - next());
    path.push_back(stack = path.back() + frames.at(code / 2));
  }
  std::vector<uint64_t> leaves(recording["sampleCount"].GetUint());
  for (uint64_t& leaf : leaves) leaf = next();
  for (const uint64_t leaf : leaves) {
    const uint64_t code = next();
    ++result.counts[text_of(recording["threads"].GetArray()[code / 2]["name"]) + stacks.at(leaf)];
    result.waiting += code % 2;
  }
  uint64_t time_ms = 0;
  while (result.times_ms.size() < leaves.size()) result.times_ms.push_back(time_ms += next());
  if (recording["weighted"].GetBool()) result.periods.resize(leaves.size());
  for (uint64_t& period : result.periods) period = next();
  return result;
}

}  // namespace

std::string gunzip(std::string_view packed) {
  z_stream stream{};
  stream.next_in = reinterpret_cast<const Bytef*>(packed.data());
  stream.avail_in = packed.size();
  int status = inflateInit2(&stream, MAX_WBITS + 16);
  std::string text;
  while (status == Z_OK) {
    char chunk[16384];
    stream.next_out = reinterpret_cast<Bytef*>(chunk);
    stream.avail_out = sizeof chunk;
    status = inflate(&stream, Z_NO_FLUSH);
    text.append(chunk, sizeof chunk - stream.avail_out);
  }
  inflateEnd(&stream);
  // Browsers accept only one member.
  expect(status == Z_STREAM_END && stream.avail_in == 0, "invalid gzip");
  return text;
}

std::string from_base64(std::string_view text) {
  expect(text.size() % 4 == 0, "base64 lacks padding");
  std::string bytes;
  for (; !text.empty(); text.remove_prefix(4)) {
    uint32_t group = 0;
    int size = 3;
    for (const char digit : text.substr(0, 4)) {
      uint32_t value = digit == '+' ? 62 : digit == '/' ? 63 : 0;
      if (digit >= 'A' && digit <= 'Z') value = digit - 'A';
      if (digit >= 'a' && digit <= 'z') value = digit - 'a' + 26;
      if (digit >= '0' && digit <= '9') value = digit - '0' + 52;
      if (digit == '=') --size;
      group = group << 6 | value;
    }
    for (int byte = 0; byte < size; ++byte) bytes += static_cast<char>(group >> (16 - 8 * byte));
  }
  return bytes;
}

StackCounts read_firefox(const std::string& json) {
  const rapidjson::Document profile = parse(json);
  const Value& shared = profile["shared"];
  const Value& frames = shared["frameTable"];
  StackCounts counts;
  for (const Value& thread : profile["threads"].GetArray()) {
    for (const Value& leaf : thread["samples"]["stack"].GetArray()) {
      std::string path;
      for (unsigned stack = leaf.GetUint(), offset = 1; offset != 0; stack -= offset) {
        const unsigned frame = shared["stackTable"]["frame"][stack].GetUint();
        const unsigned name =
            shared["funcTable"]["name"][frames["func"][frame].GetUint()].GetUint();
        const Value& line = frames["line"][frame];
        path.insert(0, frame_text(frames["inlineDepth"][frame].GetUint() > 0,
                                  text_of(shared["stringArray"][name]),
                                  line.IsNull() ? 0 : line.GetUint()));
        offset = shared["stackTable"]["prefixOffset"][stack].GetUint();
      }
      ++counts[text_of(thread["name"]) + path];
    }
  }
  return counts;
}

std::string page_json(const std::string& html) {
  const std::string data = page_data(html);
  return data.substr(data.rfind('\n', data.size() - 2));
}

std::vector<PageRecording> read_page_recordings(const std::string& html) {
  const std::string data = page_data(html);
  const rapidjson::Document description = parse(page_json(html));
  const char* at = data.data();
  const char* const end = at + data.size() - page_json(html).size();
  std::vector<PageRecording> recordings;
  for (const Value& recording : description["recordings"].GetArray()) {
    recordings.push_back(
        read_recording(description, recording, [&] { return protozero::decode_varint(&at, end); }));
  }
  expect(at == end, "numbers are left over");
  return recordings;
}

StackCounts read_page(const std::string& html) {
  return read_page_recordings(html).at(0).counts;
}

Pprof read_pprof(const std::string& packed) {
  Message profile(gunzip(packed));
  const std::vector<std::string> strings = profile.parts(6);
  expect(strings.at(0).empty(), "string 0 is not empty");
  std::map<uint64_t, Message> mappings = profile.table(3);
  std::map<uint64_t, Message> locations = profile.table(4);
  std::map<uint64_t, Message> functions = profile.table(5);
  Pprof result;
  result.default_sample_type = strings.at(profile.number(14));
  for (const std::string& bytes : profile.parts(1)) {
    Message type(bytes);
    result.sample_types.push_back(strings.at(type.number(1)) + "/" + strings.at(type.number(2)));
  }
  for (const uint64_t text : profile.numbers(13)) result.comments.push_back(strings.at(text));
  for (auto& [id, mapping] : mappings) result.mappings.push_back(strings.at(mapping.number(5)));
  for (const std::string& bytes : profile.parts(2)) {
    Message sample(bytes);
    std::string path;
    for (const uint64_t id : sample.packed(1)) {
      expect(mappings.contains(locations.at(id).number(2)), "no such mapping");
      const std::vector<std::string>& lines = locations.at(id).parts(4);
      for (const std::string& line_bytes : lines) {
        Message line(line_bytes);
        const std::string& name = strings.at(functions.at(line.number(1)).number(2));
        path.insert(0, frame_text(&line_bytes != &lines.back(), name, line.number(2)));
      }
    }
    for (const std::string& label_bytes : sample.parts(3)) {
      Message label(label_bytes);
      const std::string& key = strings.at(label.number(1));
      const std::string& text = strings.at(label.number(2));
      if (key == "thread_name") path.insert(0, text);
      if (key == "state") result.states[text] += sample.packed(2).at(0);
    }
    result.counts[path] += sample.packed(2).at(0);
    result.total_period += sample.packed(2).at(1);
  }
  return result;
}

std::string json_at(const std::string& json, const std::string& pointer) {
  const rapidjson::Document document = parse(json);
  const Value* value = rapidjson::Pointer(pointer.c_str()).Get(document);
  if (value == nullptr) return "";
  rapidjson::StringBuffer text;
  rapidjson::Writer<rapidjson::StringBuffer> writer(text);
  value->Accept(writer);
  return text.GetString();
}

}  // namespace jitagent::test
