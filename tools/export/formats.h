// The writer of each format, and the wording that they share.
#pragma once

#include <string>
#include <string_view>

#include "tools/base/sink.h"
#include "tools/export/export.h"
#include "tools/profile/profile.h"

namespace jitagent::exporter {

void write_folded(const profile::Profile& profile, const Options& options, Sink& out);
void write_firefox(const profile::Profile& profile, const Options& options, Sink& out);
void write_html(const profile::Profile& profile, const Options& options, Sink& out);
void write_difference_html(const profile::Profile& before, const profile::Profile& after,
                           Sink& out);
void write_pprof(const profile::Profile& profile, const Options& options, Sink& out);

// Code without a name goes by that of its image: "[libz.so.1]".
std::string function_name(const profile::Profile& profile, profile::FunctionId id);

// The frame's line if it lies in its function's file, or else 0.
uint32_t line_in_function(const profile::Profile& profile, const profile::Frame& frame);

// What the outputs tell apart by colour: the categories, with compiled code split by its tier.
enum class CodeKind : uint8_t {
  kCompiled,
  kBaseline,
  kInlined,
  kInterpreter,
  kStub,
  kNative,
  kGc,
  kCompiler,
  kKernel,
  kUnknown,
};
inline constexpr size_t kCodeKindCount = 10;

CodeKind kind_of(const profile::Profile& profile, profile::Category category, profile::TierId tier);
std::string_view label_of(CodeKind kind);
// As opposed to a method that it runs, which has a source file or a qualified name.
bool is_interpreter_itself(const profile::Profile& profile, const profile::Frame& frame);
// Empty for kNone.
std::string_view tier_name(const profile::Profile& profile, profile::TierId tier);

// The warning as a sentence, followed by its cure.
std::string note_of(const profile::Warning& warning);

// Never empty.
std::string title_of(const profile::Profile& profile);

// The application thread with most samples, failing that any thread, failing that kNone.
profile::ThreadId busiest_thread(const profile::Profile& profile);

// The event of the samples; nameless if there are none.
profile::Event sampled_event(const profile::Profile& profile);

uint64_t mean_period(const profile::Event& event);

// perf keeps to a frequency by changing the period of any event but a clock. Shares must then go by
// period, as the report's do: a thread's first samples may stand for one event, later ones for
// millions.
bool has_uneven_periods(const profile::Profile& profile);

bool has_waiting_samples(const profile::Profile& profile);

void warn_if_too_large(uint64_t unpacked_size, const Options& options);

}  // namespace jitagent::exporter
