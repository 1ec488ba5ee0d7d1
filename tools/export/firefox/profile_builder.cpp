#include "tools/export/firefox/profile_builder.h"

#include <algorithm>
#include <cassert>
#include <cctype>

namespace jitagent::firefox {
namespace {

template <typename Handle, typename Rows>
Handle append(Rows& rows, typename Rows::value_type row) {
  rows.push_back(std::move(row));
  return static_cast<Handle>(rows.size() - 1);
}

template <typename Rows, typename Handle>
auto& row_of(Rows& rows, Handle handle) {
  assert(static_cast<size_t>(handle) < rows.size());
  return rows[static_cast<size_t>(handle)];
}

// The front end tells processes and threads apart by id alone: "812", then "812.1".
std::string unique_id(std::unordered_map<int32_t, uint32_t>& uses, int32_t id) {
  const uint32_t earlier = uses[id]++;
  return earlier == 0 ? std::to_string(id) : fmt::format("{}.{}", id, earlier);
}

}  // namespace

ProfileBuilder::ProfileBuilder(Meta meta) : meta_(std::move(meta)) {
  add_category({"Other", Color::kGrey});
}

StringHandle ProfileBuilder::add_string(std::string_view text) {
  return static_cast<StringHandle>(strings_.index_of(text));
}

CategoryHandle ProfileBuilder::add_category(Category category) {
  return append<CategoryHandle>(categories_, std::move(category));
}

uint8_t ProfileBuilder::add_subcategory(CategoryHandle category, std::string_view name) {
  std::vector<std::string>& names = row_of(categories_, category).subcategories;
  const size_t index = std::find(names.begin(), names.end(), name) - names.begin();
  if (index == names.size()) names.emplace_back(name);
  return index;
}

LibraryHandle ProfileBuilder::add_library(Library library) {
  const StringHandle name = add_string(library.name);
  return append<LibraryHandle>(libraries_, {std::move(library), name});
}

SourceHandle ProfileBuilder::add_source(Source source) {
  return append<SourceHandle>(sources_, std::move(source));
}

SymbolHandle ProfileBuilder::add_symbol(const Symbol& symbol) {
  return append<SymbolHandle>(symbols_, symbol);
}

FunctionHandle ProfileBuilder::add_function(const Function& function) {
  return append<FunctionHandle>(functions_, function);
}

FrameHandle ProfileBuilder::add_frame(const Frame& frame) {
  return append<FrameHandle>(frames_, frame);
}

ProcessHandle ProfileBuilder::add_process(int32_t pid, std::string name, Lifetime lifetime) {
  const auto process = static_cast<ProcessHandle>(processes_.size());
  const auto main =
      append<ThreadHandle>(threads_, {process, unique_id(tid_uses_, pid), name, lifetime, {}, {}});
  processes_.push_back({pid, unique_id(pid_uses_, pid), std::move(name), lifetime, main, false});
  return process;
}

ThreadHandle ProfileBuilder::add_thread(ProcessHandle process, int32_t tid, std::string name,
                                        Lifetime lifetime) {
  Process& owner = row_of(processes_, process);
  if (tid != owner.pid || std::exchange(owner.main_thread_added, true)) {
    return append<ThreadHandle>(
        threads_, {process, unique_id(tid_uses_, tid), std::move(name), lifetime, {}, {}});
  }
  Thread& main = row_of(threads_, owner.main_thread);
  main.name = std::move(name);
  main.lifetime = lifetime;
  return owner.main_thread;
}

ThreadHandle ProfileBuilder::main_thread(ProcessHandle process) const {
  return row_of(processes_, process).main_thread;
}

void ProfileBuilder::show_thread(ThreadHandle thread) {
  // A thread's track hides with that of its process, which is the main thread's.
  for (const ThreadHandle needed : {thread, main_thread(row_of(threads_, thread).process)}) {
    if (std::count(shown_threads_.begin(), shown_threads_.end(), needed) == 0) {
      shown_threads_.push_back(needed);
    }
  }
}

void ProfileBuilder::add_sample(ThreadHandle thread, uint64_t time_ns, StackHandle stack,
                                uint64_t cpu_delta, float weight) {
  row_of(threads_, thread).samples.push_back({time_ns, cpu_delta, stack, weight});
}

MarkerTypeHandle ProfileBuilder::add_marker_type(MarkerType type) {
  const StringHandle name = add_string(type.name);
  return append<MarkerTypeHandle>(marker_types_, {std::move(type), name});
}

void ProfileBuilder::add_marker(ThreadHandle thread, MarkerTypeHandle type, CategoryHandle category,
                                uint64_t time_ns, std::initializer_list<MarkerValue> values) {
  assert(values.size() == row_of(marker_types_, type).type.fields.size());
  row_of(threads_, thread).markers.push_back({time_ns, type, category, values});
}

CounterHandle ProfileBuilder::add_counter(ByteCounter counter) {
  // The front end ignores a counter's first change.
  const Change start{row_of(processes_, counter.process).lifetime.start_ns, 0};
  return append<CounterHandle>(counters_, {std::move(counter), {start}});
}

void ProfileBuilder::change_counter(CounterHandle counter, uint64_t time_ns, int64_t delta_bytes) {
  std::vector<Change>& changes = row_of(counters_, counter).changes;
  // A forked child is given code that is older than itself.
  time_ns = std::max(time_ns, changes.back().time_ns);
  if (changes.size() > 1 && changes.back().time_ns == time_ns) {
    changes.back().delta_bytes += delta_bytes;
  } else {
    changes.push_back({time_ns, delta_bytes});
  }
}

std::string breakpad_id(std::string_view build_id) {
  // A GUID's first three fields are little-endian.
  constexpr size_t kByteOrder[] = {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15};
  std::string padded(build_id);
  padded.resize(2 * std::size(kByteOrder), '0');
  std::string id;
  for (const size_t byte : kByteOrder) id.append(padded, 2 * byte, 2);
  for (char& digit : id) digit = static_cast<char>(std::toupper(static_cast<uint8_t>(digit)));
  return id + '0';
}

}  // namespace jitagent::firefox
