#include "agent/jvmti/event_methods.h"

#include <algorithm>
#include <bit>
#include <climits>

#include "agent/jvmti/jvmti_result.h"

namespace jitagent::jvmti {
namespace {

constexpr size_t kUsualLineCount = 12;

}  // namespace

EventMethods::EventMethods(jvmtiEnv* jvmti, bool with_lines, size_t expected_count,
                           std::pmr::memory_resource* memory)
    : jvmti_(jvmti),
      with_lines_(with_lines),
      ids_(expected_count, memory),
      methods_(memory),
      tables_(memory),
      lines_(memory) {
  tables_.reserve(expected_count);
  lines_.reserve(kUsualLineCount * expected_count);
}

std::span<const op_method> EventMethods::with_names(MethodNames& names) {
  // Each loop waits for memory once, rather than once per method.
  for (jmethodID id : ids_.items()) names.prefetch(id);
  methods_.resize(tables_.size());
  for (size_t i = 0; i < methods_.size(); ++i) {
    methods_[i] = names.find(jvmti_, ids_.items()[i], tables_[i].hash);
    if (methods_[i].name == nullptr && i == 0) return {};
    if (methods_[i].name == nullptr) methods_[i].name = "[unknown method]";
  }
  for (const op_method& method : methods_) {
    __builtin_prefetch(method.name);
    __builtin_prefetch(method.filename);
  }
  return methods_;
}

void EventMethods::read_lines(jmethodID id) {
  tables_.push_back({static_cast<uint32_t>(lines_.size()), 0, 0});
  JvmtiResult<jvmtiLineNumberEntry> table(jvmti_);
  jint count = 0;
  if (id == nullptr || !with_lines_ ||
      !table.keep_if(jvmti_->GetLineNumberTable(id, &count, table.out())) || count <= 0) {
    return;
  }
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
  tables_.back().count = count;
  tables_.back().hash = hash;
}

LineSpan EventMethods::line_at(uint32_t index, jint bytecode_index) const {
  const Line* line = lines_.data() + tables_[index].first;
  const Line* end = line + tables_[index].count;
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
