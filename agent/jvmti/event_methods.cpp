#include "agent/jvmti/event_methods.h"

#include <algorithm>
#include <bit>
#include <climits>

#include "agent/jvmti/jvmti_result.h"

namespace jitagent::jvmti {
namespace {

constexpr char kUnknownName[] = "[unknown method]";
constexpr size_t kUsualLineCount = 12;

}  // namespace

EventMethods::EventMethods(jvmtiEnv* jvmti, MethodNames& names, bool with_lines,
                           size_t expected_count, std::pmr::memory_resource* memory)
    : jvmti_(jvmti),
      names_(names),
      with_lines_(with_lines),
      ids_(expected_count, memory),
      methods_(memory),
      lines_(memory),
      first_lines_(memory) {
  methods_.reserve(expected_count);
  lines_.reserve(kUsualLineCount * expected_count);
  first_lines_.reserve(expected_count + 1);
  first_lines_.push_back(0);
}

bool EventMethods::has_name(uint32_t index) const {
  return methods_[index].name != kUnknownName;
}

void EventMethods::read_method(jmethodID id) {
  op_method method{};
  if (id != nullptr) {
    names_.prefetch(id);
    method = names_.find(jvmti_, id, with_lines_ ? read_lines(id) : 0);
  }
  if (method.name == nullptr) {
    method.name = kUnknownName;
    lines_.resize(first_lines_.back());
  }
  methods_.push_back(method);
  first_lines_.push_back(static_cast<uint32_t>(lines_.size()));
}

// Appends the method's lines, and returns their hash.
uint64_t EventMethods::read_lines(jmethodID id) {
  JvmtiResult<jvmtiLineNumberEntry> table(jvmti_);
  jint count = 0;
  if (!table.keep_if(jvmti_->GetLineNumberTable(id, &count, table.out())) || count <= 0) return 0;
  lines_.resize(lines_.size() + count);
  Line* lines = &*(lines_.end() - count);
  uint64_t hash = count;
  bool sorted = true;
  for (jint i = 0, previous = 0; i < count; previous = lines[i++].start) {
    const jvmtiLineNumberEntry& entry = table.get()[i];
    lines[i] = {static_cast<jint>(entry.start_location), static_cast<uint32_t>(entry.line_number)};
    sorted &= previous <= lines[i].start;
    hash = (std::rotl(hash, 29) ^ std::bit_cast<uint64_t>(lines[i])) * 0x9E3779B97F4A7C15;
  }
  if (!sorted) {
    std::stable_sort(lines, lines + count, [](Line a, Line b) { return a.start < b.start; });
  }
  return hash;
}

LineSpan EventMethods::line_at(uint32_t index, jint bytecode_index) const {
  const Line* line = lines_.data() + first_lines_[index];
  const Line* end = lines_.data() + first_lines_[index + 1];
  if (line == end) return {INT_MIN, INT_MAX, 0};
  const jint wanted = bytecode_index < 0 ? line->start : bytecode_index;
  if (wanted < line->start) return {0, line->start - 1, 0};
  // A binary search without a branch on the data, which the CPU could not predict.
  for (ptrdiff_t count = end - line; count > 1; count -= count / 2) {
    line += line[count / 2].start <= wanted ? count / 2 : 0;
  }
  if (bytecode_index < 0 && wanted != 0) return {INT_MIN, -1, line->number};
  return {line->start == 0 ? INT_MIN : line->start, line + 1 != end ? line[1].start - 1 : INT_MAX,
          line->number};
}

}  // namespace jitagent::jvmti
