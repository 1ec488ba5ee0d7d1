#include "tools/base/json_writer.h"

#include <rapidjson/writer.h>

#include <cmath>

#include "tools/base/sink.h"
#include "tools/base/text.h"

namespace jitagent {
namespace {

// What RapidJSON expects of a stream.
struct Stream {
  using Ch = char;
  void Put(char character) { out.put(character); }
  void Flush() {}

  Sink& out;
};

}  // namespace

struct JsonWriter::State {
  explicit State(Sink& out) : stream{out}, writer(stream) {}

  Stream stream;
  rapidjson::Writer<Stream> writer;
};

JsonWriter::JsonWriter(Sink& out) : state_(std::make_unique<State>(out)) {}
JsonWriter::~JsonWriter() = default;

JsonWriter& JsonWriter::begin_object() {
  state_->writer.StartObject();
  return *this;
}

JsonWriter& JsonWriter::end_object() {
  state_->writer.EndObject();
  return end_line_if_complete();
}

JsonWriter& JsonWriter::begin_array() {
  state_->writer.StartArray();
  return *this;
}

JsonWriter& JsonWriter::end_array() {
  state_->writer.EndArray();
  return end_line_if_complete();
}

JsonWriter& JsonWriter::null() {
  state_->writer.Null();
  return *this;
}

JsonWriter& JsonWriter::boolean(bool item) {
  state_->writer.Bool(item);
  return *this;
}

JsonWriter& JsonWriter::real(double item) {
  if (!std::isfinite(item)) return null();
  state_->writer.Double(item);
  return *this;
}

JsonWriter& JsonWriter::signed_integer(int64_t item) {
  state_->writer.Int64(item);
  return *this;
}

JsonWriter& JsonWriter::unsigned_integer(uint64_t item) {
  state_->writer.Uint64(item);
  return *this;
}

JsonWriter& JsonWriter::string(std::string_view item) {
  std::string mended;
  if (item.empty() || !is_valid_utf8(item)) {  // an empty view may hold a null pointer
    mended = valid_utf8(item);
    item = mended;
  }
  state_->writer.String(item.data(), static_cast<rapidjson::SizeType>(item.size()));
  return *this;
}

JsonWriter& JsonWriter::end_line_if_complete() {
  if (state_->writer.IsComplete()) state_->stream.Put('\n');
  return *this;
}

}  // namespace jitagent
