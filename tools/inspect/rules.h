// What `inspect --check` can find. docs/inspect.md lists the codes.
#pragma once

#include "tools/inspect/check.h"

namespace jitagent::inspect::rules {

inline constexpr Severity kProblem = Severity::kProblem;
inline constexpr Severity kNote = Severity::kNote;

inline constexpr Rule kOprofileFormat = {
    "oprofile_format", kProblem, "perf cannot read OProfile's format.",
    "Run the program without OPAGENT_FORMAT=oprofile or format=oprofile."};
inline constexpr Rule kFileName = {"file_name", kProblem,
                                   "perf finds a dump only under the name jit-PID.dump.",
                                   "Have the process write and map the file under that name."};
inline constexpr Rule kHeaderFlags = {"header_flags", kProblem,
                                      "perf refuses a dump with flags that it does not know.",
                                      "Set no flag but bit 0."};
inline constexpr Rule kTorn = {
    "torn", kProblem, "perf stops here, so any code reported later has no name.",
    "Let the writer finish, check its disk, and give each writer a directory of its own."};
inline constexpr Rule kZeroTail = {"zero_tail", kNote,
                                   "perf stops at the zeros, but samply mishandles them.",
                                   "Append records, and reserve no space ahead of them."};
inline constexpr Rule kDamagedRecord = {
    "damaged_record", kProblem,
    "A record makes no sense. perf skips it, misreads it or crashes, by version.",
    "Mend the writer; 'jitagent inspect --records' shows each record."};
inline constexpr Rule kUnknownRecord = {"unknown_record", kNote,
                                        "perf prints a warning for each record of an unknown id.",
                                        "Write only ids 0 to 4."};
inline constexpr Rule kMoveRecord = {
    "move_record", kNote, "perf inject crashes on a move record from version 6.17 on.",
    "Use 'jitagent report' or an older perf. This release's agents and libopagent write none."};
inline constexpr Rule kAfterClose = {"after_close", kProblem,
                                     "perf stops at the close record, and misses what follows.",
                                     "Start a new dump after closing one."};
inline constexpr Rule kNoCode = {"no_code", kProblem,
                                 "Nothing is loaded, so all generated code stays without a name.",
                                 "Look for an error message from the runtime or its agent."};
inline constexpr Rule kWriterLoss = {"writer_loss", kProblem,
                                     "Later code is missing, or has an earlier owner's name.",
                                     "Free some space, or raise the dump's size cap."};
inline constexpr Rule kWallClock = {"wall_clock", kProblem,
                                    "perf takes this code to be loaded after the last sample.",
                                    "Take timestamps from CLOCK_MONOTONIC."};
inline constexpr Rule kCpuCounter = {
    "cpu_counter", kNote, "perf inject refuses this dump with a recording made with -k 1.",
    "Unset JITDUMP_USE_ARCH_TIMESTAMP, unless you record with Intel PT or the like."};
inline constexpr Rule kForeignPid = {"foreign_pid", kNote,
                                     "perf maps this code into the process that the load names.",
                                     "Give a forked child a dump of its own."};
inline constexpr Rule kCodeIndexReused = {
    "code_index_reused", kProblem,
    "perf names its files by code_index, so the last such load replaces the others' names.",
    "Give every load a code_index of its own."};
inline constexpr Rule kCodeMissing = {"code_missing", kProblem,
                                      "perf drops such a load, or takes other bytes for its code.",
                                      "Write code_size bytes; zeros will do."};
inline constexpr Rule kCodePadded = {
    "code_padded", kProblem,
    "perf takes the code from the record's end, so perf annotate shows shifted instructions.",
    "End the record with the code."};
inline constexpr Rule kVmaDiffers = {"vma_differs", kNote,
                                     "perf maps the code at code_addr, and ignores vma.",
                                     "Write the address where the code runs in both."};
inline constexpr Rule kLinesMisplaced = {
    "lines_misplaced", kProblem,
    "perf gives lines to the very next load, so these are lost or go to other code.",
    "Write each debug_info record directly before its load, under the same lock."};
inline constexpr Rule kLinesUnsorted = {"lines_unsorted", kProblem,
                                        "perf's line table for this code is garbled.",
                                        "Sort the entries by address."};
inline constexpr Rule kLinesShifted = {
    "lines_shifted", kProblem,
    "perf shows each line too late in the code. jitagent corrects for it.",
    "Write the instructions' own addresses, or use 'jitagent report'."};
inline constexpr Rule kLinesOutsideCode = {"lines_outside_code", kProblem,
                                           "These entries describe no instruction of their code.",
                                           "Write absolute addresses inside the code."};
inline constexpr Rule kLinesUnclosed = {
    "lines_unclosed", kNote,
    "perf lets the last entry cover nothing, so the code's end has no line.",
    "Add an entry at the end of the code."};
inline constexpr Rule kFileAbbreviated = {
    "file_abbreviated", kProblem, "The name that means 'as before' garbles file names in perf 6.1.",
    "Write the file name in every entry."};
inline constexpr Rule kUnwindingOverlap = {
    "unwinding_overlap", kProblem,
    "perf maps a table behind its code, where it and the next function hide each other.",
    "Leave room behind the code, or let libopagent place the table."};
inline constexpr Rule kNotForPerf = {
    "not_for_perf", kNote, "perf shows names, but no lines, and may not unwind through this code.",
    "Leave out the agent option perf=off, or give 'jitagent record' the flag --keep."};
inline constexpr Rule kMethodsDamaged = {"methods_damaged", kNote,
                                         "From here on jitagent names no interpreted frames.",
                                         "The file was changed after it was written."};
inline constexpr Rule kInlineStacksDamaged = {"inline_stacks_damaged", kNote,
                                              "jitagent shows this code without inlined calls.",
                                              "The file was changed after it was written."};

}  // namespace jitagent::inspect::rules
