#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <cmath>
#include <csignal>
#include <thread>

#include "tests/support/catch.h"
#include "tests/support/errors.h"
#include "tests/support/scratch.h"
#include "tools/base/files.h"
#include "tools/base/input_file.h"
#include "tools/base/json_writer.h"
#include "tools/base/output_file.h"
#include "tools/base/proc.h"
#include "tools/base/text.h"

namespace jitagent {
namespace {

using namespace std::string_view_literals;
using test::error_of;
using test::read_file;

ByteReader reader_of(std::string_view bytes) {
  return ByteReader(as_bytes(bytes), "file", 0x10);
}

size_t count_files(const test::ScratchDir& dir) {
  return std::distance(std::filesystem::directory_iterator(dir.path()), {});
}

void write_whole(const std::string& path, std::string_view text) {
  OutputFile out(path);
  out.write(text);
  out.commit();
}

TEST_CASE("a reader swaps numbers, also in its slices") {
  ByteReader plain = reader_of("\1\2\3\4\5\6\7\10\11\12\13\14\15\16");
  ByteReader swapped = plain;
  swapped.set_swapped(true);
  CHECK(plain.u16() == byte_swap(swapped.u16()));
  CHECK(plain.u32() == byte_swap(swapped.slice(4).u32()));
  CHECK(plain.u64() == byte_swap(swapped.u64()));
  CHECK(plain.at_end());
  CHECK(byte_swap(uint32_t{0x01020304}) == 0x04030201);
}

TEST_CASE("reading too much names the file and the offset") {
  ByteReader reader = reader_of("abcdef");
  reader.skip(1);
  ByteReader slice = reader.slice(3);
  CHECK(error_of([&] { slice.u32(); }) ==
        "file, offset 0x11: 4 bytes are needed, but only 3 remain");
  CHECK(error_of([&] { reader.c_string(); }) == "file, offset 0x14: a name has no end");
  CHECK_THROWS_AS(reader.skip(UINT64_MAX), Error);
  CHECK_THROWS_AS(reader.checked_count(uint64_t{1} << 63, 2, "items"), Error);
  CHECK(reader.checked_count(1, 2, "items") == 1);
}

TEST_CASE("LEB128 covers 64 bits and no more") {
  CHECK(reader_of("\xe5\x8e\x26").uleb128() == 624485);
  CHECK(reader_of("\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01").uleb128() == UINT64_MAX);
  CHECK(reader_of("\xc0\xbb\x78").sleb128() == -123456);
  CHECK(reader_of("\x3f").sleb128() == 63);
  CHECK(reader_of("\x80\x80\x80\x80\x80\x80\x80\x80\x80\x7f").sleb128() == INT64_MIN);
  CHECK_THROWS_AS(reader_of("\xff\xff\xff\xff\xff\xff\xff\xff\xff\x02").uleb128(), Error);
  CHECK_THROWS_AS(reader_of("\x80").uleb128(), Error);
  CHECK_THROWS_AS(reader_of(std::string(11, '\x80')).sleb128(), Error);
}

TEST_CASE("printable text cannot steer a terminal") {
  CHECK(printable("größe 漢 😀") == "größe 漢 😀");
  CHECK(printable("a\x1b[2J\n\t\0\x7f"sv) == R"(a\x1b[2J\x0a\x09\x00\x7f)");
  CHECK(printable("\xc2\x9b\xe2\x80\xae") == R"(\u009b\u202e)");
  CHECK(printable("\xff\xe6\xbc") == R"(\xff\xe6\xbc)");
}

TEST_CASE("overlong forms, surrogates and cut characters are not UTF-8") {
  for (const auto bad : {"\xc0\x80"sv, "\xe0\x80\x80"sv, "\xed\xa0\x80"sv, "\xf4\x90\x80\x80"sv,
                         "\xe6\xbc"sv, "\x80"sv}) {
    CHECK_FALSE(is_valid_utf8(bad));
    CHECK(is_valid_utf8(valid_utf8(bad)));
  }
  CHECK(valid_utf8("é\xffz") == "é\xef\xbf\xbdz");
}

TEST_CASE("text is split, joined and trimmed without empty pieces") {
  CHECK(split(",a,;b", ",;") == Strings{"a", "b"});
  CHECK(join({"", "a", "", "b"}, ", ") == "a, b");
  CHECK(trimmed(" \ta b\r\n") == "a b");
  CHECK(trimmed(" \n").empty());
  CHECK(lower_case("P.HTML É") == "p.html É");
  CHECK(leading_number(" -1\n") == -1);
  CHECK_FALSE(leading_number("x1"));
}

TEST_CASE("text is read from regular files and /proc, but not from a FIFO") {
  const test::ScratchDir dir;
  test::write_file(dir / "long", std::string(200'000, 'x'));
  REQUIRE(mkfifo((dir / "fifo").c_str(), 0600) == 0);
  CHECK(read_text_file(dir / "long").value_or("").size() == 200'000);
  CHECK(status_field(read_text_file("/proc/self/status").value_or(""), "Tgid") ==
        std::to_string(getpid()));
  CHECK_FALSE(read_text_file(dir / "fifo"));
  CHECK_FALSE(read_text_file(dir / "none"));
  CHECK(list_directory(dir.path()).size() == 2);
  CHECK(list_directory(dir / "none").empty());
}

TEST_CASE("a process's state is read whatever its name, until it has gone") {
  const pid_t child = fork();
  if (child == 0) {
    prctl(PR_SET_NAME, "a) Z 1 (b");
    raise(SIGSTOP);
    _exit(0);
  }
  REQUIRE(waitpid(child, nullptr, WUNTRACED) == child);
  const ProcessStat stat(child);
  CHECK(stat.read().state == 'T');
  kill(child, SIGKILL);
  REQUIRE(waitpid(child, nullptr, 0) == child);
  CHECK_FALSE(stat.read().is_alive());
}

TEST_CASE("a dump's name starts with its pid") {
  CHECK(pid_of_dump("/a/jit-12.dump") == 12);
  CHECK(pid_of_dump("jit-12-abc.dump") == 12);
  for (const char* other : {"/a/jit-.dump", "/a/jit-12.dump.so", "/jit-1.dump/x"}) {
    CHECK_FALSE(pid_of_dump(other));
  }
}

TEST_CASE("a mapping's path may hold blanks, be deleted or be absent") {
  const auto maps = parse_maps(
      "00400000-00401000 r-xp 00002000 fd:01 77    /a b/c.so (deleted)\n"
      "7f00-7f80 rw-p 00000000 00:00 0 \n");
  REQUIRE(maps.size() == 2);
  CHECK(maps[0].path == "/a b/c.so");
  CHECK(maps[0].range() == "400000-401000");
  CHECK((maps[0].is_deleted && maps[0].is_executable() && maps[0].file_offset == 0x2000));
  CHECK((maps[0].device_major == 0xfd && maps[0].inode == 77));
  CHECK((maps[1].path.empty() && !maps[1].is_executable()));
}

TEST_CASE("numbers are written for people") {
  CHECK(with_commas(999) == "999");
  CHECK(with_commas(1234567) == "1,234,567");
  CHECK(counted(1, "byte") == "1 byte");
  CHECK(counted(1000, "byte") == "1,000 bytes");
  CHECK(human_size(1023) == "1023 B");
  CHECK(human_size(3 << 19) == "1.5 MiB");
  CHECK(human_size(UINT64_MAX) == "16.0 EiB");
}

TEST_CASE("JSON stays valid whatever it is given") {
  const test::ScratchDir dir;
  OutputFile out(dir / "out");
  JsonWriter json(out);
  json.begin_object().field("a\"", "\n\xff").field("empty", std::string_view());
  json.key("list").begin_array().value(-1).value(UINT64_MAX).value(true).value(0.5).value(NAN);
  json.end_array().end_object();
  out.commit();
  CHECK(read_file(dir / "out") ==
        "{\"a\\\"\":\"\\n\xef\xbf\xbd\",\"empty\":\"\","
        "\"list\":[-1,18446744073709551615,true,0.5,null]}\n");
}

TEST_CASE("an output replaces a file only when it is committed") {
  const test::ScratchDir dir;
  test::write_file(dir / "out", "old");
  chmod((dir / "out").c_str(), 0640);
  const std::string text(200'000, 'n');
  OutputFile(dir / "out").write(text);
  CHECK(read_file(dir / "out") == "old");
  CHECK(count_files(dir) == 1);

  write_whole(dir / "out", text);
  CHECK(read_file(dir / "out") == text);
  CHECK(std::filesystem::status(dir / "out").permissions() == std::filesystem::perms(0640));
  CHECK(count_files(dir) == 1);
}

TEST_CASE("an output is written through a link") {
  const test::ScratchDir dir;
  std::filesystem::create_symlink("target", dir / "link");
  write_whole(dir / "link", "text");
  CHECK(std::filesystem::is_symlink(dir / "link"));
  CHECK(read_file(dir / "target") == "text");
}

TEST_CASE("an output that cannot be written says why") {
  const test::ScratchDir dir;
  CHECK(error_of([&] { write_whole(dir / "no/out", ""); }) ==
        "cannot write " + dir / "no/out" + ": No such file or directory");
  CHECK(error_of([&] { write_whole(dir.path(), ""); }) ==
        "cannot write " + dir.path() + ": Is a directory");
}

TEST_CASE("a FIFO is written and read in place") {
  const test::ScratchDir dir;
  REQUIRE(mkfifo((dir / "fifo").c_str(), 0600) == 0);
  CHECK(error_of([&] { InputFile::open_regular(dir / "fifo"); }) ==
        dir / "fifo" + " is not a regular file");

  const std::string text(3'000'000, 'f');
  std::thread writer([&] { write_whole(dir / "fifo", text); });
  const InputFile file = InputFile::open(dir / "fifo");
  writer.join();
  file.evict(0, text.size());
  CHECK((as_text(file.bytes()) == text));
  CHECK(std::filesystem::is_fifo(dir / "fifo"));
}

TEST_CASE("a pipe without a reader is no error to report") {
  int ends[2];
  REQUIRE(pipe(ends) == 0);
  OutputFile out("/dev/fd/" + std::to_string(ends[1]));
  close(ends[0]);
  close(ends[1]);
  const auto previous = std::signal(SIGPIPE, SIG_IGN);
  out.write("text");
  CHECK_THROWS_AS(out.commit(), OutputClosed);
  std::signal(SIGPIPE, previous);
}

TEST_CASE("an input is a file's bytes, even after eviction") {
  const test::ScratchDir dir;
  test::write_file(dir / "empty", "");
  CHECK(InputFile::open(dir / "empty").bytes().empty());
  test::write_file(dir / "in", "bytes");
  const InputFile file = InputFile::open(dir / "in");
  file.evict(1, 1000);
  CHECK(as_text(file.bytes()) == "bytes");
  CHECK(error_of([&] { InputFile::open(dir.path()); }) == dir.path() + " is a directory");
  CHECK(error_of([&] { InputFile::open(dir / "no"); }) ==
        "cannot read " + dir / "no" + ": No such file or directory");
}

}  // namespace
}  // namespace jitagent
