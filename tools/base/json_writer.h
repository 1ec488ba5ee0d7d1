// Streams one JSON document. Whatever bytes its strings are given, the result is valid.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <type_traits>

namespace jitagent {

class Sink;

// json.begin_object().field("pid", 7).key("names").begin_array().value("a").end_array()...
// A line break follows the end of the document.
class JsonWriter {
 public:
  explicit JsonWriter(Sink& out);
  ~JsonWriter();

  JsonWriter& begin_object();
  JsonWriter& end_object();
  JsonWriter& begin_array();
  JsonWriter& end_array();
  JsonWriter& key(std::string_view name) { return string(name); }
  JsonWriter& null();

  // Text, a bool or a number. Infinities and NaN become null.
  template <typename Value>
  JsonWriter& value(const Value& item) {
    if constexpr (std::is_same_v<Value, bool>) {
      return boolean(item);
    } else if constexpr (std::is_floating_point_v<Value>) {
      return real(item);
    } else if constexpr (std::is_signed_v<Value>) {
      return signed_integer(item);
    } else if constexpr (std::is_unsigned_v<Value>) {
      return unsigned_integer(item);
    } else {
      return string(item);
    }
  }

  template <typename Value>
  JsonWriter& field(std::string_view name, const Value& item) {
    return key(name).value(item);
  }

 private:
  struct State;

  JsonWriter& boolean(bool item);
  JsonWriter& real(double item);
  JsonWriter& signed_integer(int64_t item);
  JsonWriter& unsigned_integer(uint64_t item);
  JsonWriter& string(std::string_view item);
  JsonWriter& end_line_if_complete();

  std::unique_ptr<State> state_;
};

}  // namespace jitagent
