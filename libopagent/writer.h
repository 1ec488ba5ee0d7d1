// One handle's dump: what each call writes to it, and what a failure or a fork does to it.
// Callers hold the ProcessLock and have checked the arguments. Functions return 0 or an errno.
#pragma once

#include "libopagent/dump_file.h"
#include "libopagent/line_table.h"
#include "libopagent/live_code.h"
#include "libopagent/process.h"
#include "libopagent/settings.h"

namespace jitagent::opagent {

class Writer {
 public:
  explicit Writer(const Settings& settings)
      : format_(settings.format),
        for_perf_(settings.for_perf),
        max_size_(settings.max_size),
        clock_(settings.clock),
        settings_(settings) {}

  // Gives the process a dump if it has none: at first, and in a forked child, which gets a copy of
  // the code it inherited. Must succeed before each call below, except close().
  int ensure_dump(const ProcessIdentity& process);
  int close(const ProcessIdentity& process);

  // Starts afresh, leaking all memory, if a fork has left this writer half changed.
  void discard_if_torn(const ProcessIdentity& process);

  int write_function(const op_function& function);
  int write_lines(uint64_t code_pointer, std::span<const debug_line_info> lines);
  int unload(uint64_t vma, uint64_t end_time_ns, std::optional<uint64_t> moved_to = {});
  int move(uint64_t old_vma, uint64_t new_vma);

  int describe_vm(const op_vm& vm);
  int describe_interpreter(const op_interpreter& interpreter);
  int write_interpreted_methods(std::span<const op_interpreted_method> methods,
                                uint64_t start_time_ns);
  int write_thread_name(uint32_t tid, const char* name);

  // Says in the dump that it is incomplete from then on, if `error` is not 0, and returns it.
  int note_loss(int error, uint64_t time_ns);

  const char* path() const { return file_.path(); }

 private:
  // Kept free below the cap for the records that report a loss and end the dump.
  static constexpr uint64_t kEndingSize = 96;

  bool is_perf() const { return format_ == OP_FORMAT_PERF; }
  perf_records::Origin origin(uint64_t time_ns) const;

  int append(const Batch& batch, uint64_t* file_offset = nullptr, uint64_t kept_free = kEndingSize);
  // Appends the payload that is in out_.
  int append_block(wire::extension::Tag tag, uint64_t time_ns);
  int append_stored(const Batch& batch, StoredBody& stored);
  int read_stored(DumpFile& file, const StoredBody& stored);
  int rewrite_with_lines(uint64_t vma, StoredBody& stored, std::span<const debug_line_info> lines);
  int copy_stored(DumpFile& from, uint64_t vma, uint64_t time_ns, StoredBody& stored);
  void inherit_code(DumpFile& parent_file);
  void write_pending_loss();

  op_format format_;
  bool for_perf_;
  uint64_t max_size_;
  DumpClock clock_;
  ProcessIdentity owner_{};
  uint64_t start_ns_ = 0;
  LiveCode live_;
  uint64_t next_code_index_ = 0;

  // The first change that could not be recorded. Readers need only that one.
  struct Loss {
    uint64_t time_ns;
    int error;
    bool written;
  } loss_{};

  // Scratch space, kept to spare each call an allocation.
  ByteBuffer out_;
  ByteBuffer stored_bytes_;
  LineTable lines_;

  // Each ends in a long path. Here they leave all that a call needs on one page.
  DumpFile file_;
  Settings settings_;
};

}  // namespace jitagent::opagent
