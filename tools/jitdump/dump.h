// A dump as the bodies of code that it describes, whichever runtime wrote it.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/base/error.h"
#include "tools/base/input_file.h"
#include "tools/jitdump/extension.h"
#include "tools/jitdump/records.h"

namespace jitagent::jitdump {

inline constexpr uint64_t kNever = UINT64_MAX;

// One body of code at one address. A move ends a Body and starts another.
struct Body {
  std::string_view name;
  uint64_t runtime_addr = 0;
  uint64_t size = 0;  // runtime_addr + size does not wrap

  // On the header's clock. unload_time is set by an unload or a move, and is never before
  // load_time. Most runtimes report neither: their code ends where a later load overlaps it.
  uint64_t load_time = 0;
  uint64_t unload_time = kNever;
  uint64_t reported_time = 0;  // when the runtime told of it, if load_time is backdated; or 0

  // Where its records start in the file; 0: it has none.
  uint64_t load_offset = 0;
  uint64_t debug_info_offset = 0;
  uint64_t unwinding_offset = 0;

  uint64_t first_load_offset = 0;  // of the Body before any move, so the same at every address
  uint64_t code_index = 0;         // not unique in every runtime's dumps
  uint32_t pid = 0;                // in the writer's pid namespace; 0 in OProfile's format
  Tier tier;
  CodeKind kind = CodeKind::kCompiled;
  bool has_lines = false;
  bool has_inline_stacks = false;
  bool moved = false;  // came to this address by a move
};

// From this time on, code may be missing and its addresses may carry an earlier owner's name.
struct Loss {
  uint64_t time = 0;
  int error_number = 0;  // the writer's errno
  uint64_t file_offset = 0;
};

// A record that was skipped, because it made no sense.
struct Damage {
  uint64_t file_offset = 0;
  Error error;
};

// Undecoded, until a MethodTable is made.
struct MethodRecord {
  uint64_t time = 0;
  ByteReader payload;
};

// What one pass over the file found.
struct Contents {
  // In the file's order, which is not that of time. Of two with equal times the later wins.
  std::vector<Body> bodies;
  std::array<uint64_t, kRecordKindCount> record_counts{};
  uint64_t unload_count = 0;
  uint64_t extension_version = 0;  // the highest; 0: the dump has no extensions
  uint64_t line_bias = 0;          // how far its writer puts every line entry past its code

  // What only our agents, and other users of libopagent's extensions, write.
  std::optional<Vm> vm;
  std::optional<InterpreterLayout> interpreter;
  std::vector<MethodRecord> method_records;
  std::vector<ThreadName> thread_names;  // in the file's order
  bool not_for_perf = false;             // it lacks what only perf reads

  uint64_t last_time = 0;  // the latest of any record, a torn one included
  std::optional<uint64_t> close_time;
  std::optional<Loss> first_loss;
  std::optional<Tear> tear;
  uint64_t damaged_record_count = 0;
  std::optional<Damage> first_damage;
};

// All views stay valid while the Dump lives, even when it is moved.
class Dump {
 public:
  // Throws an Error when the file is no dump at all. Later damage only shows in contents().
  explicit Dump(InputFile file);

  const InputFile& file() const { return file_; }
  const std::string& path() const { return file_.path(); }
  const Header& header() const { return records_.header(); }
  const Contents& contents() const { return contents_; }
  const std::vector<Body>& bodies() const { return contents_.bodies; }

  // What to tell the user: a tear, skipped records, a loss, extensions that are too new.
  std::vector<Error> warnings() const;

  // A reader that stands before the first record.
  const RecordReader& records() const { return records_; }

  // The body's load record, for its tid and code bytes. Its addresses may be from before a move.
  Load load_of(const Body& body) const;
  std::optional<UnwindingInfo> unwinding_of(const Body& body) const;

 private:
  InputFile file_;
  RecordReader records_;
  Contents contents_;
};

}  // namespace jitagent::jitdump
