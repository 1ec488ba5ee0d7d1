// Options as people type them, and names as the JVM spells them.

#include "agent/common/options.h"
#include "agent/common/unicode.h"
#include "agent/jvmti/java_names.h"
#include "tests/support/catch.h"

using jitagent::agent::parse_options;
using jitagent::jvmti::method_name;
using jitagent::jvmti::source_path;

TEST_CASE("untidy options mean the same as clean ones") {
  const auto parsed = parse_options(
      GENERATE("dir=/My Dumps/%p,lines=off,max-size=64m,format=oprofile,verbose",
               " DIR = /My Dumps/%p , Lines=OFF,, MAX_SIZE=64 MB ,Format=OProfile, Verbose ,\r\n",
               "\"--dir='/My Dumps/%p',lines=false,maxSize=65536KiB,format=oprofile,verbose=1\""));
  CHECK(parsed.error.empty());
  CHECK(parsed.options.dir == "/My Dumps/%p");
  CHECK(!parsed.options.lines);
  CHECK(parsed.options.max_size == 64 << 20);
  CHECK(parsed.options.format == OP_FORMAT_OPROFILE);
  CHECK(parsed.options.verbose);
}

TEST_CASE("a mistake is named with its cure") {
  const auto [text, cure] = GENERATE(table<const char*, const char*>({
      {"lnies=off", "did you mean 'lines'?"},
      {"directory=/x", "did you mean 'dir'?"},
      {"size=1m", "did you mean 'max-size'?"},
      {"verbose,stpo", "did you mean 'stop'?"},
      {"colour", "'help' lists them all"},
      {"=", "'help' lists them all"},
      {"lines=maybe", "takes on or off, not 'maybe'"},
      {"max-size=1.5g", "not '1.5g'"},
      {"max-size=0", "at least 1k"},
      {"max-size=-1", "at least 1k"},
      {"max-size=99999999999g", "not '99999999999g'"},
      {"format=elf", "perf or oprofile"},
      {"unwind", "jcmd needs the options in quotes"},
      {"dir", "jcmd needs the options in quotes"},
  }));
  const std::string error = parse_options(text).error;
  INFO(error);
  CHECK(error.find(cure) != std::string::npos);
}

TEST_CASE("questions alone start no recording") {
  CHECK(parse_options("help, version,").options.only_asks);
  CHECK(!parse_options("version,lines=off").options.only_asks);
  CHECK(!parse_options("").options.only_asks);
}

TEST_CASE("method names read as Java") {
  CHECK(method_name("Ltest$HelloThread;", "run", "()V") == "void test$HelloThread.run()");
  CHECK(method_name("La/b/C;", "f", "([Ljava/lang/String;I)I") ==
        "int a.b.C.f(java.lang.String[], int)");
  CHECK(method_name("LC;", "<init>", "(BCDFJSZ[[I)[[La/B;") ==
        "a.B[][] C.<init>(byte, char, double, float, long, short, boolean, int[][])");
  CHECK(method_name("LC;", "f", "(Lodd)name;)V") == "void C.f(odd)name)");
  CHECK(method_name("La/C$$Lambda$1/123;", "run", "()V") == "void a.C$$Lambda$1.123.run()");
  CHECK(method_name("L", "f", "([[") == " .f([][])");
  CHECK(method_name("LC;", std::string(70000, 'n'), "()V").size() == OP_MAX_NAME_LENGTH);
}

TEST_CASE("source files get their package's path") {
  CHECK(source_path("La/b/C$D;", "C.java") == "a/b/C.java");
  CHECK(source_path("LC;", "C.java") == "C.java");
  CHECK(source_path("La/Form$MH/0x0800;", "Form$MH") == "a/Form$MH");
  CHECK(source_path("LForm/123;", "Form") == "Form");
  CHECK(source_path("La/Form.0x0800;", "Form") == "a/Form");
  CHECK(source_path("La/script;", "/srv/script.rb") == "/srv/script.rb");
}

TEST_CASE("the VMs' encodings become real UTF-8") {
  const auto converted = [](std::string_view modified) {
    std::string text;
    jitagent::agent::append_modified_utf8(text, modified);
    return text;
  };
  CHECK(converted("größe 計") == "größe 計");
  CHECK(converted("\xED\xA0\xB5\xED\xB1\xA5") == "\U0001D465");
  CHECK(converted("a\xC0\x80z") == "a\uFFFDz");
  CHECK(converted("\xED\xA0\xB5!") == "\uFFFD!");
  CHECK(converted("\x80\xE8\xA8") == "\uFFFD\uFFFD");
}
