#include "tests/unit/opagent/harness.h"

#include <sys/wait.h>
#include <unistd.h>

#include <climits>
#include <cstring>

namespace jitagent::test {
namespace {

void expect(bool holds, const char* what) {
  if (!holds) throw std::runtime_error(what);
}

template <typename Number>
Number at(const std::string& bytes, size_t offset) {
  expect(offset + sizeof(Number) <= bytes.size(), "a field lies past the end");
  Number number;
  memcpy(&number, bytes.data() + offset, sizeof number);
  return number;
}

// Takes the NUL-terminated text at `offset`, and moves past it.
std::string take_text(const std::string& bytes, size_t& offset) {
  const size_t end = bytes.find('\0', offset);
  expect(end != std::string::npos, "text without an end");
  std::string text = bytes.substr(offset, end - offset);
  offset = end + 1;
  return text;
}

// perf maps the file of the next load with that index, in that process, at that time.
void read_shadow(const std::string& record, SeenFunction& next) {
  expect(at<uint64_t>(record, 40) == 1 && next.lines.empty(), "a shadow with code or lines");
  next.unwind_table.clear();
  next.timestamp = at<uint64_t>(record, 8);
  next.pid = at<uint32_t>(record, 16);
  next.index = at<uint64_t>(record, 48);
  next.shadow_vma = at<uint64_t>(record, 32);
}

// Reads the entries of a lines record, and returns where they end.
size_t read_lines(const std::string& record, uint64_t count, size_t fields, SeenFunction& to) {
  size_t offset = 32;
  for (uint64_t i = 0; i < count; ++i) {
    const uint64_t distance = at<uint64_t>(record, offset) - to.vma;
    const auto line = at<uint32_t>(record, offset + 8);
    offset += fields;
    to.lines += (to.lines.empty() ? "" : ", ") + std::to_string(distance) + " ";
    to.lines += take_text(record, offset) + ":" + std::to_string(line);
  }
  return offset;
}

void read_perf_record(const std::string& record, SeenFunction& next, SeenDump& dump) {
  expect(dump.closes == 0, "a record follows the closing one");
  switch (at<uint32_t>(record, 0)) {
    case 0: {
      if (next.unwind_table == "JITAGENT") return read_shadow(record, next);
      expect(next.shadow_vma == 0 ||
                 (at<uint64_t>(record, 8) == next.timestamp &&
                  at<uint32_t>(record, 16) == next.pid && at<uint64_t>(record, 48) == next.index),
             "a shadow that does not belong to the load after it");
      expect(next.lines.empty() || next.vma == at<uint64_t>(record, 24),
             "another function's lines");
      next.timestamp = at<uint64_t>(record, 8);
      next.pid = at<uint32_t>(record, 16);
      next.tid = at<uint32_t>(record, 20);
      next.vma = at<uint64_t>(record, 24);
      expect(next.vma == at<uint64_t>(record, 32), "vma and code_addr differ");
      next.size = at<uint64_t>(record, 40);
      next.index = at<uint64_t>(record, 48);
      size_t offset = 56;
      next.name = take_text(record, offset);
      next.code = record.substr(offset);
      expect(next.code.size() == next.size, "the code does not end the record");
      dump.functions.push_back(std::exchange(next, {}));
      break;
    }
    case 2:
      next.lines.clear();
      next.vma = at<uint64_t>(record, 16);
      next.trailer = record.substr(read_lines(record, at<uint64_t>(record, 24), 16, next));
      if (next.trailer.starts_with("JITAGENT\1\1")) dump.unloads.push_back(next.vma);
      if (next.trailer.starts_with("JITAGENT\1\5")) dump.losses.push_back(at<uint8_t>(record, 43));
      break;
    case 3:
      ++dump.closes;
      break;
    case 4:
      expect(record.size() % 8 == 0, "an unwinding record is not padded");
      next.unwind_table = record.substr(40, at<uint64_t>(record, 16));
      if (next.unwind_table == "JITAGENT") next.shadow_size = 8 + at<uint64_t>(record, 32);
      break;
    default:
      expect(false, "a move, which crashes newer perfs, or an unknown record");
  }
}

void read_oprofile_record(const std::string& record, SeenDump& dump) {
  expect(record.size() % 8 == 0, "a record is not padded");
  const auto id = at<uint32_t>(record, 0);
  if (id == 0) {
    SeenFunction& function = dump.functions.emplace_back();
    function.timestamp = at<uint64_t>(record, 8);
    function.vma = at<uint64_t>(record, 16);
    function.size = at<uint32_t>(record, 32);
    size_t offset = 40;
    function.name = take_text(record, offset);
    if (at<uint64_t>(record, 24) != 0) function.code = record.substr(offset, function.size);
    expect((offset + function.code.size() + 7) / 8 * 8 == record.size(), "wrong record size");
  } else if (id == 1) {
    dump.unloads.push_back(at<uint64_t>(record, 16));
  } else if (id == 2) {
    ++dump.closes;
  } else {
    expect(id == 3, "unknown record");
    auto owner = dump.functions.rbegin();
    while (owner != dump.functions.rend() && at<uint64_t>(record, 32) - owner->vma >= owner->size) {
      ++owner;
    }
    expect(owner != dump.functions.rend(), "lines without code");
    read_lines(record, at<uint32_t>(record, 24), 12, *owner);
  }
}

}  // namespace

std::string SeenDump::names() const {
  std::string text;
  for (const SeenFunction& function : functions) text += (text.empty() ? "" : " ") + function.name;
  return text;
}

SeenDump read_dump(const std::string& path) {
  const std::string bytes = read_file(path);
  const bool perf = at<uint32_t>(bytes, 0) == 0x4A695444;
  expect((perf || at<uint32_t>(bytes, 0) == 0x4F74496A) && at<uint32_t>(bytes, 4) == 1, "no dump");
  SeenDump dump;
  dump.timestamp = at<uint64_t>(bytes, 24);
  dump.flags = perf ? at<uint64_t>(bytes, 32) : 0;
  SeenFunction next;
  for (size_t offset = at<uint32_t>(bytes, 8); offset != bytes.size();) {
    const size_t size = at<uint32_t>(bytes, offset + 4);
    expect(size >= 16 && size <= bytes.size() - offset, "a torn record");
    if (perf) {
      read_perf_record(bytes.substr(offset, size), next, dump);
    } else {
      read_oprofile_record(bytes.substr(offset, size), dump);
    }
    offset += size;
  }
  expect(next.lines.empty() && next.unwind_table.empty() && next.shadow_vma == 0,
         "a body without its load");
  return dump;
}

TestAgent::TestAgent(op_format format, uint64_t max_size)
    : handle_(open_in(directory_.path(), format, max_size)), path_(dump_path(handle_)) {}

op_agent_t open_in(const std::string& directory, op_format format, uint64_t max_size) {
  const op_agent_options options{sizeof options, directory.c_str(), max_size, format, 0};
  return op_open_agent_with_options(&options);
}

std::string dump_path(op_agent_t handle) {
  char path[PATH_MAX];
  expect(op_get_dump_path(handle, path, sizeof path) > 0, "the agent has no dump");
  return path;
}

op_function function_at(const char* name, uint64_t vma, uint64_t size) {
  op_function function{};
  function.size = sizeof function;
  function.name = name;
  function.vma = vma;
  function.code_size = size;
  return function;
}

uint64_t now_ns() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * uint64_t{1'000'000'000} + now.tv_nsec;
}

int in_child(const std::function<int()>& body) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);  // a deadlock becomes a failure
    try {
      _exit(body());
    } catch (const std::exception& error) {
      fprintf(stderr, "in the child: %s\n", error.what());
      _exit(99);
    }
  }
  int status = 0;
  expect(waitpid(child, &status, 0) == child, "cannot fork");
  return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

}  // namespace jitagent::test
