#include "tools/jitdump/assembler.h"

#include <algorithm>
#include <climits>
#include <unordered_map>
#include <utility>

#include "tools/base/progress.h"

namespace jitagent::jitdump {
namespace {

// Most of a dump is code bytes and lines that nobody will ask for.
constexpr uint64_t kEvictionStep = uint64_t{4} << 20;

// V8 and LLVM add this to every line's address. It is the size of an ELF header, by which early
// versions of perf misplaced lines.
constexpr uint64_t kElfHeaderBias = 0x40;

// A DebugInfo record that describes code.
struct Description {
  uint64_t file_offset = 0;
  DebugInfo info;
  Extension extension;
};

// Neither part alone will do: addresses are reused, and some writers give every load one index.
struct Identity {
  uint64_t runtime_addr = 0;
  uint64_t code_index = 0;

  bool operator==(const Identity&) const = default;
};

struct IdentityHash {
  size_t operator()(const Identity& identity) const {
    return identity.runtime_addr ^ identity.code_index * 0x9E3779B97F4A7C15;
  }
};

// An unload or a move.
struct Departure {
  Identity code;
  uint64_t time = 0;
  uint64_t file_offset = 0;
  std::optional<uint64_t> new_addr;
};

// Decides from all of a dump's line tables whether its writer adds kElfHeaderBias.
class BiasDetector {
 public:
  void observe(const DebugInfo& info, uint64_t runtime_addr, uint64_t size) {
    if (info.lowest_addr < runtime_addr || info.lowest_addr - runtime_addr < kElfHeaderBias) {
      ruled_out_ = true;
    } else if (info.highest_addr - runtime_addr > size) {
      passes_the_end_ = true;
    }
  }

  uint64_t bias(const Header& header) const {
    return !ruled_out_ && (header.written_by_v8 || passes_the_end_) ? kElfHeaderBias : 0;
  }

 private:
  bool ruled_out_ = false;
  bool passes_the_end_ = false;
};

class Assembler {
 public:
  Assembler(std::string_view path, const RecordReader& records)
      : path_(path), records_(records), is_perf_(records.header().format == Format::kPerf) {}

  void add(const Record& record) {
    ++contents_.record_counts[static_cast<size_t>(record.kind)];
    contents_.last_time = std::max(contents_.last_time, record.timestamp);
    try {
      dispatch(record);
    } catch (const Error& error) {
      note_damage(record.file_offset, error);
    }
  }

  Contents finish() {
    contents_.tear = records_.tear();
    if (const auto& tear = contents_.tear) {
      contents_.last_time = std::max(contents_.last_time, tear->timestamp);
    }
    // Before a tear, waiting lines are most likely those of the load that was torn.
    if (!contents_.tear) set_aside_pending();
    for (const Departure& departure : early_departures_) {
      if (apply(departure) || !departure.new_addr) continue;
      note_damage(departure.file_offset,
                  Error::at(path_, departure.file_offset, "a move names code that is not loaded"));
    }
    if (is_perf_) contents_.line_bias = bias_.bias(records_.header());
    return std::move(contents_);
  }

 private:
  void note_damage(uint64_t file_offset, const Error& error) {
    if (contents_.damaged_record_count++ == 0) contents_.first_damage = Damage{file_offset, error};
  }

  void dispatch(const Record& record) {
    switch (record.kind) {
      case RecordKind::kLoad:
        return on_load(record);
      case RecordKind::kMove:
        return on_move(record);
      case RecordKind::kDebugInfo:
        return on_debug_info(record);
      case RecordKind::kUnwindingInfo:
        return on_unwinding_info(record);
      case RecordKind::kUnload:
        return on_unload({records_.unloaded_vma(record), 0}, record);
      case RecordKind::kClose:
        contents_.close_time = record.timestamp;
        return;
      case RecordKind::kUnknown:
        return;
    }
  }

  void on_load(const Record& record) {
    Body body;
    // Taken first, so that a damaged load does not pass its table on to the next.
    body.unwinding_offset = std::exchange(pending_unwinding_offset_, 0);
    const bool follows_shadow_mark = std::exchange(shadow_is_next_, false);
    const Load load = records_.load(record);
    if (follows_shadow_mark && load.code_size == 1) return;
    body.name = load.name;
    body.runtime_addr = is_perf_ ? load.code_addr : load.vma;
    body.size = load.code_size;
    body.load_time = record.timestamp;
    body.load_offset = body.first_load_offset = record.file_offset;
    body.code_index = load.code_index;
    body.pid = load.pid;
    if (const auto description = take_description(load.code_addr)) describe(body, *description);
    if (const auto origin = first_loads_.find(load.code_index); origin != first_loads_.end()) {
      body.moved = true;
      body.first_load_offset = origin->second;
    }
    contents_.close_time.reset();

    if (Body* first_copy = first_copy_of(body)) {
      body.unload_time = first_copy->unload_time;
      *first_copy = body;
      return;
    }
    if (!is_perf_) by_code_pointer_[load.code_addr] = contents_.bodies.size();
    append(body);
  }

  // libopagent writes a function again when its lines arrive, and then retires the first copy. A
  // crash, or a reader that comes in between, sees both.
  Body* first_copy_of(const Body& body) {
    Body* earlier = is_perf_ ? find({body.runtime_addr, body.code_index}) : nullptr;
    const bool same =
        earlier != nullptr && earlier->load_time == body.load_time && earlier->name == body.name;
    return same ? earlier : nullptr;
  }

  void on_move(const Record& record) {
    const Move move = records_.move(record);
    if (move.only_maps()) return;
    depart({{move.old_code_addr, move.code_index},
            record.timestamp,
            record.file_offset,
            move.new_code_addr});
  }

  void on_unload(const Identity& code, const Record& record) {
    ++contents_.unload_count;
    depart({code, record.timestamp, record.file_offset, std::nullopt});
  }

  // A function that got its lines after it had moved stands behind its own moves in the file.
  void depart(const Departure& departure) {
    if (!apply(departure) && is_perf_) early_departures_.push_back(departure);
  }

  bool apply(const Departure& departure) {
    Body* old = find(departure.code);
    if (old == nullptr || old->unload_time != kNever) return false;
    Body body = *old;
    old->unload_time = std::max(departure.time, old->load_time);
    if (!departure.new_addr) return true;

    body.runtime_addr = *departure.new_addr;
    body.size = std::min(body.size, UINT64_MAX - body.runtime_addr);
    body.load_time = old->unload_time;
    body.moved = true;
    append(body);
    return true;
  }

  void on_debug_info(const Record& record) {
    Description description{record.file_offset, records_.debug_info(record), {}};
    if (!is_perf_) {
      const auto found = by_code_pointer_.find(description.info.code_addr);
      if (found != by_code_pointer_.end()) describe(contents_.bodies[found->second], description);
      return;
    }

    Extension& extension = description.extension;
    if (const auto found = read_extension(description.info.trailer)) extension = *found;
    note_events(extension, description.info.code_addr, record);
    note_vm_facts(extension, record.timestamp);
    if (description.info.entry_count != 0 || extension.inline_stacks || extension.kind ||
        extension.reported_time || extension.tier) {
      set_aside_pending();
      pending_ = description;
    }
  }

  void note_events(const Extension& extension, uint64_t code_addr, const Record& record) {
    const uint64_t time = record.timestamp;
    contents_.extension_version = std::max(contents_.extension_version, extension.version);
    if (extension.unloaded_code_index) {
      const Identity code{code_addr, *extension.unloaded_code_index};
      if (const Body* old = extension.moved_to_code_index ? find(code) : nullptr) {
        first_loads_[*extension.moved_to_code_index] = old->first_load_offset;
        depart({code, time, record.file_offset, std::nullopt});
      } else {
        on_unload(code, record);
      }
    }
    if (extension.loss_errno && (!contents_.first_loss || time < contents_.first_loss->time)) {
      const uint64_t error_number = std::min<uint64_t>(*extension.loss_errno, INT_MAX);
      contents_.first_loss = Loss{time, static_cast<int>(error_number), record.file_offset};
    }
  }

  void note_vm_facts(const Extension& extension, uint64_t time) {
    if (extension.vm) contents_.vm = read_vm(*extension.vm);
    if (extension.interpreter)
      contents_.interpreter = read_interpreter_layout(*extension.interpreter);
    if (extension.methods) contents_.method_records.push_back({time, *extension.methods});
    if (extension.thread_name) {
      contents_.thread_names.push_back(read_thread_name(*extension.thread_name, time));
    }
    contents_.not_for_perf |= extension.not_for_perf;
  }

  void on_unwinding_info(const Record& record) {
    pending_unwinding_offset_ = 0;
    shadow_is_next_ = records_.unwinding_info(record).marks_shadow();
    pending_unwinding_offset_ = record.file_offset;
  }

  // perf gives lines to the next load whatever its address. We go by the address, because writers
  // let other threads' records come in between (perf's own JVM agent), or send lines after code.
  std::optional<Description> take_description(uint64_t code_addr) {
    if (pending_ && pending_->info.code_addr == code_addr) {
      return std::exchange(pending_, std::nullopt);
    }
    set_aside_pending();
    const auto waiting = waiting_.extract(code_addr);
    return waiting ? std::optional(waiting.mapped()) : std::nullopt;
  }

  void set_aside_pending() {
    const std::optional<Description> description = std::exchange(pending_, std::nullopt);
    if (!description) return;
    Body* last = contents_.bodies.empty() ? nullptr : &contents_.bodies.back();
    if (last != nullptr && last->runtime_addr == description->info.code_addr &&
        last->debug_info_offset == 0 && last->unload_time == kNever && !last->moved &&
        description->extension.version == 0) {
      describe(*last, *description);
    } else {
      waiting_[description->info.code_addr] = *description;
    }
  }

  void describe(Body& body, const Description& description) {
    const Extension& extension = description.extension;
    body.debug_info_offset = description.file_offset;
    body.has_inline_stacks = extension.inline_stacks.has_value();
    const bool has_entries = description.info.entry_count != 0;
    body.has_lines = has_entries || (contents_.not_for_perf && body.has_inline_stacks);
    body.tier = extension.tier.value_or(Tier());
    body.reported_time = extension.reported_time.value_or(0);
    body.kind = extension.kind.value_or(CodeKind::kCompiled);
    if (has_entries) bias_.observe(description.info, body.runtime_addr, body.size);
  }

  void append(const Body& body) {
    latest_[{body.runtime_addr, body.code_index}] = contents_.bodies.size();
    contents_.bodies.push_back(body);
  }

  Body* find(const Identity& code) {
    const auto found = latest_.find(code);
    return found == latest_.end() ? nullptr : &contents_.bodies[found->second];
  }

  const std::string_view path_;
  const RecordReader& records_;
  const bool is_perf_;
  Contents contents_;
  std::unordered_map<Identity, size_t, IdentityHash> latest_;
  std::vector<Departure> early_departures_;
  std::unordered_map<uint64_t, size_t> by_code_pointer_;  // how OProfile's lines name their code
  std::optional<Description> pending_;                    // for the next load
  std::unordered_map<uint64_t, Description> waiting_;     // for a later load, by its address
  std::unordered_map<uint64_t, uint64_t> first_loads_;    // of moved code, by its new code_index
  uint64_t pending_unwinding_offset_ = 0;
  bool shadow_is_next_ = false;
  BiasDetector bias_;
};

}  // namespace

Contents assemble(const InputFile& file, RecordReader records) {
  Assembler assembler(file.path(), records);
  Progress progress("Reading " + file.path(), file.bytes().size());
  uint64_t evicted = 0;
  while (const std::optional<Record> record = records.next()) {
    assembler.add(*record);
    progress.update(record->file_offset);
    if (record->file_offset - evicted >= kEvictionStep) {
      file.evict(evicted, record->file_offset - evicted);
      evicted = record->file_offset;
    }
  }
  return assembler.finish();
}

}  // namespace jitagent::jitdump
