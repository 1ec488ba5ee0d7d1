#include "libopagent/writer.h"

#include <cerrno>
#include <new>

#include "libopagent/dump_place.h"
#include "libopagent/oprofile_records.h"
#include "libopagent/vm_blocks.h"

namespace jitagent::opagent {

perf_records::Origin Writer::origin(uint64_t time_ns) const {
  return {clock_.stamp(time_ns), owner_.pid, current_tid()};
}

int Writer::ensure_dump(const ProcessIdentity& process) {
  if (owner_.generation == process.generation) return 0;
  const bool forked = owner_.generation != 0;
  const uint64_t start_ns = forked ? process.forked_at_ns : monotonic_ns();
  clock_.find_time_namespace();
  out_.clear();
  if (is_perf()) {
    perf_records::put_header(out_, {clock_.stamp(start_ns), process.pid, 0},
                             clock_.kind() == DumpClock::Kind::kCpuCounter);
    if (!for_perf_) {
      perf_records::put_block_head(out_, clock_.stamp(start_ns), wire::extension::kNotForPerf, 0);
    }
  } else {
    oprofile_records::put_header(out_, clock_.stamp(start_ns));
  }
  if (out_.failed()) return ENOMEM;
  static DumpFile parent_file;  // too large for a small thread's stack
  parent_file = file_;
  if (const int error = create_dump(settings_, out_.view(), file_)) {
    file_ = parent_file;
    return error;
  }
  owner_ = process;
  start_ns_ = start_ns;
  live_.forget_history_before(start_ns);
  if (forked) {
    parent_file.forget_marker();
    inherit_code(parent_file);
    parent_file.close();
  }
  return 0;
}

void Writer::discard_if_torn(const ProcessIdentity& process) {
  if (owner_.generation == 0 || owner_.generation >= process.oldest_intact_generation) return;
  static Settings settings;
  settings = settings_;
  new (this) Writer(settings);
  loss_ = {monotonic_ns(), EAGAIN, false};
}

void Writer::inherit_code(DumpFile& parent_file) {
  // What the parent's dump lacks, this one lacks from its start.
  loss_ = {owner_.forked_at_ns, loss_.error, false};
  // In address order, so a container comes before the code inside it.
  live_.for_each([&](LiveCode::Entry& entry) {
    const int error = copy_stored(parent_file, entry.address, owner_.forked_at_ns, entry.value);
    if (error == 0) return;
    entry.value.size = 0;
    note_loss(error, owner_.forked_at_ns);
  });
}

int Writer::close(const ProcessIdentity& process) {
  int error = 0;
  if (owner_.generation == process.generation) {
    write_pending_loss();
    out_.clear();
    (is_perf() ? perf_records::put_close : oprofile_records::put_close)(
        out_, clock_.stamp(monotonic_ns()));
    error = append({out_.view()}, nullptr, 0);
  } else {
    file_.forget_marker();
  }
  file_.close();
  return error;
}

int Writer::write_function(const op_function& function) {
  const uint64_t now_ns = monotonic_ns();
  const uint64_t start_ns =
      function.start_time_ns == 0
          ? now_ns
          : live_.free_since(function.vma, function.code_size, function.start_time_ns, now_ns);
  // An empty function is a label, and does not replace the code that it marks.
  const StoredBody* marked = function.code_size == 0 ? live_.find(function.vma) : nullptr;
  const bool is_label = marked != nullptr && marked->code_size != 0;
  if (!is_label) live_.evict(function.vma, function.code_size, now_ns);

  lines_.reset(function.code_size);
  if (for_perf_ || function.line_count != 0) lines_.add_function(function);
  lines_.finish();
  StoredBody stored{};
  stored.code_size = static_cast<uint32_t>(function.code_size);
  stored.code_index = next_code_index_++;
  stored.start_ns = start_ns;
  stored.code_pointer = reinterpret_cast<uintptr_t>(function.code);

  out_.clear();
  Batch batch;
  bool encoded = !lines_.failed();
  if (encoded && is_perf()) {
    perf_records::Origin from = origin(start_ns);
    if (start_ns != now_ns) from.reported_at = clock_.stamp(now_ns);
    encoded = perf_records::put_function(out_, function, lines_, from, stored.code_index, for_perf_,
                                         batch);
  } else if (encoded) {
    oprofile_records::put_function(out_, function, lines_, clock_.stamp(start_ns), batch);
  }
  int error = encoded ? append_stored(batch, stored) : ENOMEM;
  if (error == 0 && !is_label && !live_.add(function.vma, stored)) error = ENOMEM;
  return note_loss(error, start_ns);
}

int Writer::write_lines(uint64_t code_pointer, std::span<const debug_line_info> lines) {
  LiveCode::Entry* entry = live_.find_for_lines(code_pointer, lines);
  if (entry == nullptr) return ENOENT;
  StoredBody& stored = entry->value;
  lines_.reset(stored.code_size);
  lines_.add_lines(entry->address, lines);
  if (lines_.failed()) return ENOMEM;
  if (lines_.rows().empty()) return 0;
  if (is_perf()) return rewrite_with_lines(entry->address, stored, lines);

  lines_.finish();
  if (lines_.failed()) return ENOMEM;
  out_.clear();
  oprofile_records::put_lines(out_, clock_.stamp(monotonic_ns()), stored.code_pointer,
                              entry->address, lines_);
  uint64_t file_offset = 0;
  if (const int error = append({out_.view()}, &file_offset)) return error;
  stored.late_lines = {file_offset, out_.size()};
  return 0;
}

// perf wants lines before their code, and holding the code back would lose it in a crash. So:
//   the load, written at once     LOAD ...
//   the body again, with lines    LOAD ... LINES LOAD     same time and index: the later one wins
//   the first copy is retired     skip ... LINES LOAD
int Writer::rewrite_with_lines(uint64_t vma, StoredBody& stored,
                               std::span<const debug_line_info> lines) {
  if (const int error = read_stored(file_, stored)) return error;
  perf_records::ParsedBody parsed{};
  if (!perf_records::parse_body(stored_bytes_.view(), parsed)) return EIO;
  lines_.reset(stored.code_size);
  perf_records::add_lines_of(parsed, lines_);
  lines_.add_lines(vma, lines);
  lines_.finish();
  if (lines_.failed()) return ENOMEM;

  ByteBuffer retired;
  perf_records::put_retired_head(retired, parsed.timestamp, stored.size);
  if (retired.failed()) return ENOMEM;
  const uint64_t first_copy = stored.file_offset;
  out_.clear();
  perf_records::put_with_lines(out_, parsed, lines_);
  if (const int error = append_stored({out_.view()}, stored)) return error;
  file_.overwrite(first_copy, retired.view());  // if this fails, the later copy still wins
  return 0;
}

int Writer::unload(uint64_t vma, uint64_t end_time_ns, std::optional<uint64_t> moved_to) {
  const uint64_t now_ns = monotonic_ns();
  const StoredBody* stored = live_.find(vma);
  if (stored == nullptr) {
    live_.forget_history_before(now_ns);  // code of unknown extent has just ended
    return 0;
  }
  // After its own start, or perf would map this code over its successor.
  const uint64_t end_ns =
      end_time_ns == 0 ? now_ns : std::min(std::max(end_time_ns, stored->start_ns + 1), now_ns);
  out_.clear();
  if (is_perf()) {
    perf_records::put_unload(out_, clock_.stamp(end_ns), vma, stored->code_index, moved_to);
  } else {
    oprofile_records::put_unload(out_, clock_.stamp(end_ns), vma);
  }
  live_.remove(vma, end_ns, now_ns);
  return note_loss(append({out_.view()}), end_ns);
}

// perf's own record for a move crashes its newer versions, so this is an unload and a load.
int Writer::move(uint64_t old_vma, uint64_t new_vma) {
  if (live_.find(old_vma) == nullptr) return ENOENT;
  StoredBody stored = *live_.find(old_vma);
  if (new_vma > UINT64_MAX - stored.code_size) return EINVAL;
  if (new_vma == old_vma) return 0;

  const uint64_t now_ns = monotonic_ns();
  stored.code_index = next_code_index_++;
  int error = unload(old_vma, now_ns, stored.code_index);
  if (error == 0) error = copy_stored(file_, new_vma, now_ns, stored);
  live_.evict(new_vma, stored.code_size, now_ns);
  if (error == 0 && !live_.add(new_vma, stored)) error = ENOMEM;
  return note_loss(error, now_ns);
}

int Writer::describe_vm(const op_vm& vm) {
  const uint64_t now_ns = monotonic_ns();
  const uint64_t since_ns = std::clamp(vm.complete_since_ns, start_ns_, now_ns);
  out_.clear();
  vm_blocks::put_vm(out_, vm, vm.complete_since_ns == 0 ? 0 : clock_.stamp(since_ns));
  return append_block(wire::extension::kVm, now_ns);
}

int Writer::describe_interpreter(const op_interpreter& interpreter) {
  out_.clear();
  vm_blocks::put_interpreter(out_, interpreter);
  return append_block(wire::extension::kInterpreter, monotonic_ns());
}

int Writer::write_interpreted_methods(std::span<const op_interpreted_method> methods,
                                      uint64_t start_time_ns) {
  const uint64_t now_ns = monotonic_ns();
  const uint64_t time_ns =
      start_time_ns == 0 ? now_ns : std::clamp(start_time_ns, start_ns_, now_ns);
  out_.clear();
  const bool encoded = vm_blocks::put_methods(out_, methods);
  // Without these methods, their ids may keep an earlier owner's name.
  return note_loss(encoded ? append_block(wire::extension::kMethods, time_ns) : ENOMEM, time_ns);
}

int Writer::write_thread_name(uint32_t tid, const char* name) {
  out_.clear();
  vm_blocks::put_thread_name(out_, tid != 0 ? tid : current_tid(), name);
  return append_block(wire::extension::kThreadName, monotonic_ns());
}

int Writer::append_block(wire::extension::Tag tag, uint64_t time_ns) {
  if (!is_perf()) return 0;
  write_pending_loss();
  stored_bytes_.clear();
  perf_records::put_block_head(stored_bytes_, clock_.stamp(time_ns), tag, out_.size());
  return stored_bytes_.failed() ? ENOMEM
                                : append({stored_bytes_.view(), out_.begin(), out_.size()});
}

// Appends the body again, as this process's code at `vma` from `time_ns` on.
int Writer::copy_stored(DumpFile& from, uint64_t vma, uint64_t time_ns, StoredBody& stored) {
  if (const int error = read_stored(from, stored)) return error;
  stored.start_ns = time_ns;
  out_.clear();
  if (!is_perf()) {
    if (!oprofile_records::relocate(stored_bytes_, clock_.stamp(time_ns), vma)) return EIO;
    return append_stored({stored_bytes_.view()}, stored);
  }
  perf_records::ParsedBody parsed{};
  if (!perf_records::parse_body(stored_bytes_.view(), parsed)) return EIO;
  perf_records::put_copy(out_, parsed, origin(time_ns), vma, stored.code_index);
  return append_stored({out_.view()}, stored);
}

int Writer::read_stored(DumpFile& file, const StoredBody& stored) {
  if (stored.size == 0) return EIO;
  const uint64_t late_size = is_perf() ? 0 : stored.late_lines.size;
  stored_bytes_.clear();
  char* bytes = stored_bytes_.extend(stored.size + late_size);
  if (bytes == nullptr) return ENOMEM;
  if (const int error = file.read(stored.file_offset, bytes, stored.size)) return error;
  if (!is_perf()) return file.read(stored.late_lines.file_offset, bytes + stored.size, late_size);
  memcpy(bytes, stored.head, sizeof stored.head);
  return 0;
}

int Writer::append_stored(const Batch& batch, StoredBody& stored) {
  if (out_.failed()) return ENOMEM;
  if (batch.size() > INT32_MAX) return E2BIG;  // perf reads sizes as int
  write_pending_loss();
  // A kill can cut a write at a page boundary, so the bytes that retire a body must not span one.
  constexpr uint64_t kPageSize = 4096;
  if (is_perf() && file_.size() % kPageSize > kPageSize - sizeof stored.head) {
    ByteBuffer filler;
    perf_records::put_retired_head(filler, clock_.stamp(monotonic_ns()), sizeof stored.head);
    if (const int error = filler.failed() ? ENOMEM : append({filler.view()})) return error;
  }
  if (const int error = append(batch, &stored.file_offset)) return error;
  stored.size = static_cast<uint32_t>(batch.size());
  if (is_perf()) {
    memcpy(stored.head, batch.head.data(), sizeof stored.head);
  } else {
    stored.late_lines = {};
  }
  return 0;
}

int Writer::append(const Batch& batch, uint64_t* file_offset, uint64_t kept_free) {
  if (out_.failed()) return ENOMEM;
  int error = is_perf() ? 0 : file_.lock();
  if (error != 0) return error;
  const uint64_t start = file_.size();
  error = file_.append(batch, max_size_, kept_free);
  if (!is_perf()) file_.unlock();
  if (error == 0 && file_offset != nullptr) *file_offset = start;
  return error;
}

int Writer::note_loss(int error, uint64_t time_ns) {
  if (error == 0) return 0;
  live_.forget_history_before(monotonic_ns());
  if (loss_.error == 0) loss_ = {time_ns, error, false};
  write_pending_loss();
  return error;
}

void Writer::write_pending_loss() {
  if (loss_.error == 0 || loss_.written || !is_perf()) return;
  ByteBuffer record;
  perf_records::put_loss(record, clock_.stamp(loss_.time_ns), loss_.error);
  loss_.written = !record.failed() && file_.append({record.view()}, max_size_, 0) == 0;
}

}  // namespace jitagent::opagent
