// What became of every sample, and what the user can do about the ones that have no name.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace jitagent::profile {

struct Reason {
  std::string code;  // stable, for scripts: "no_dump"
  std::string text;  // for people
  uint64_t samples = 0;
};

struct Warning {
  std::string code;
  std::string text;
  std::string cure;  // may be empty
};

// read = attributed + unresolved + skipped. The innermost frame decides between the first two;
// both are in the profile.
struct Diagnosis {
  uint64_t read = 0;
  uint64_t attributed = 0;
  uint64_t unresolved = 0;
  uint64_t skipped = 0;
  uint64_t late = 0;       // of the attributed: taken just before their code was announced
  uint64_t doubtful = 0;   // of the attributed: the name may be that of the address's other owner
  uint64_t lost = 0;       // dropped while recording, so never read
  uint64_t unsampled = 0;  // never read: they stand in the profile for CPU time that no sample saw
  std::vector<Reason> doubtful_reasons;
  std::vector<Reason> unresolved_reasons;
  std::vector<Reason> skipped_reasons;

  // Of a `--call-graph dwarf` recording: unwound = unwound_to_root + the short stacks.
  uint64_t unwound = 0;
  uint64_t unwound_to_root = 0;
  std::vector<Reason> short_stack_reasons;

  uint64_t missing_callers = 0;  // stacks in which frame pointers skipped one or more

  // Of all unwound stacks whose dump has the interpreter's methods.
  uint64_t interpreted_frames = 0;
  uint64_t interpreted_frames_unnamed = 0;

  std::vector<Warning> warnings;
};

// One line for the sum and one per reason, safe for a terminal.
std::string describe_counts(const Diagnosis& diagnosis);

// Writes each warning and its cure to standard error.
void print_warnings(const Diagnosis& diagnosis);

}  // namespace jitagent::profile
