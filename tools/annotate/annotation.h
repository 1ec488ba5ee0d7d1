// The hottest regions of machine code, instruction by instruction.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tools/annotate/disassembler.h"
#include "tools/profile/machine_code.h"
#include "tools/report/methods.h"
#include "tools/report/terminal.h"

namespace jitagent::annotate {

struct Options {
  std::optional<std::string> method;  // only samples in its code, wherever that was inlined
  size_t limit = 5;                   // regions; 0: all
  double threshold = 2;  // percent of the chosen samples; the hottest region always passes
  bool whole = false;    // a region is a whole body
};

struct ListedInstruction {
  Instruction instruction;
  report::Cost cost;        // of all samples, chosen or not
  std::string target_name;  // where the target or the constant lies, outside this body
  std::vector<profile::SourcePosition> source;
};

// Indexes of the loop's first instruction and of the last that jumps back to it.
struct Loop {
  size_t first = 0;
  size_t last = 0;
};

struct Region {
  profile::SymbolId symbol = profile::SymbolId::kNone;
  std::string tier;  // or the kind of code, where it has none
  uint64_t body_addr = 0;
  report::Cost body_cost;
  report::Cost cost;
  std::vector<ListedInstruction> instructions;
  std::vector<Loop> loops;  // an outer one before those inside it
};

struct Annotation {
  std::string method;           // in full; empty when none was asked for
  std::vector<Region> regions;  // the hottest first
  // The chosen samples, and those of them that no region can hold.
  report::Cost chosen;
  report::Cost interpreted;
  report::Cost without_code;
  report::Cost listed;
};

// The profile has addresses, and samples of one event. Throws an Error when no chosen sample fell
// in code that can be read.
Annotation annotate(const profile::Profile& profile, profile::CodeReader& code,
                    const Options& options);

// The lines of source files, by the path that the profile gives.
using SourceTexts = std::map<std::string, std::vector<std::string>>;

// Empty when the line is not known.
std::string_view text_at(const SourceTexts& texts, const profile::SourcePosition& position);

void write_text(const profile::Profile& profile, const Annotation& annotation,
                const SourceTexts& texts, const report::Terminal& terminal, Sink& out);
void write_json(const profile::Profile& profile, const Annotation& annotation,
                const SourceTexts& texts, Sink& out);

}  // namespace jitagent::annotate
