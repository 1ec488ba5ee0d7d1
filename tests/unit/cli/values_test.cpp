#include "tools/cli/values.h"

#include "tests/support/catch.h"
#include "tests/support/errors.h"

namespace jitagent::cli {
namespace {

template <typename Parser>
bool is_refused(Parser parse, const char* text, const char* message) {
  return test::error_of([&] { parse(text); }).find(message) != std::string::npos;
}

TEST_CASE("times are read with and without units") {
  for (const char* text : {"90", "90s", "90 S", " 90sec ", "1.5m", "1m30s", "1 min 30 s", "9e1"}) {
    CAPTURE(text);
    CHECK(parse_seconds(text) == 90);
  }
  CHECK(parse_seconds("500ms") == 0.5);
  CHECK(parse_seconds("1h") == 3600);
  for (const char* text :
       {"", "s", "-1", "1m30", "1.2.3", "1 2", "3 days", "nan", "inf", "1e308h"}) {
    CAPTURE(text);
    CHECK(is_refused(parse_seconds, text, "is not a time"));
  }
}

TEST_CASE("frequencies are whole, and may be in thousands") {
  CHECK(parse_frequency("999Hz") == 999);
  CHECK(parse_frequency("1k") == 1000);
  CHECK(parse_frequency("1.1 kHz") == 1100);
  CHECK(parse_frequency("0x10") == 16);
  CHECK(parse_frequency("MAX") == kMaxFrequency);
  for (const char* text : {"", "0.5", "1m", "5000000k", "-1"}) {
    CAPTURE(text);
    CHECK(is_refused(parse_frequency, text, "samples a second"));
  }
}

TEST_CASE("a percent sign changes nothing") {
  for (const char* text : {"0.5", "0.5%", ".5 %"}) CHECK(parse_percent(text) == 0.5);
  CHECK(is_refused(parse_percent, "5%5", "is not a percentage"));
}

TEST_CASE("a comma is refused rather than guessed at") {
  CHECK(is_refused(parse_seconds, "1,5s", "with a point"));
  CHECK(is_refused(parse_frequency, "1,000", "no separator"));
  CHECK(is_refused(parse_percent, "0,5%", "with a point"));
}

TEST_CASE("a leading zero does not make a number octal") {
  CHECK(parse_whole_number("010", 10) == 10);
  CHECK(test::error_of([] { parse_whole_number("11", 10); }) == "11 is more than 10");
}

}  // namespace
}  // namespace jitagent::cli
