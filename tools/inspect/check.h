// Finds what in a dump would make perf misread it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tools/base/json_writer.h"
#include "tools/base/output_file.h"
#include "tools/jitdump/dump.h"

namespace jitagent::inspect {

enum class Severity : uint8_t {
  kProblem,  // perf loses or misattributes something
  kNote,     // it matters only to some uses, or to some builds of perf
};

struct Rule {
  std::string_view code;  // stable, for scripts
  Severity severity;
  std::string_view effect;
  std::string_view cure;
};

struct Finding {
  const Rule* rule = nullptr;
  uint64_t count = 0;
  uint64_t first_offset = 0;
  std::string first_detail;
};

// One finding per broken rule, problems first.
std::vector<Finding> check(const jitdump::Dump& dump);
bool has_problems(const std::vector<Finding>& findings);

void print_findings(const std::vector<Finding>& findings, OutputFile& out);
void write_findings(const std::vector<Finding>& findings, JsonWriter& json);

}  // namespace jitagent::inspect
