#include "tools/inspect/check.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <utility>

#include "libopagent/wire/perf_jitdump.h"
#include "tools/base/text.h"
#include "tools/inspect/rules.h"
#include "tools/jitdump/method_table.h"
#include "tools/jitdump/source_map.h"

namespace jitagent::inspect {
namespace {

using jitdump::Body;
using jitdump::Record;
using jitdump::RecordKind;

// As an uptime this is 31 years; as a wall clock it has been passed since 2001.
constexpr uint64_t kImplausibleUptimeNs = 1'000'000'000'000'000'000;

class Checker {
 public:
  explicit Checker(const jitdump::Dump& dump) : dump_(dump), records_(dump.records()) {}

  std::vector<Finding> run() {
    check_whole_file();
    if (dump_.header().format == jitdump::Format::kPerf) {
      check_header();
      check_records();
      check_functions();
    } else {
      report(rules::kOprofileFormat, 0, "the magic number is OProfile's");
    }
    std::stable_sort(findings_.begin(), findings_.end(), [](const Finding& a, const Finding& b) {
      return a.rule->severity < b.rule->severity;
    });
    return std::move(findings_);
  }

 private:
  struct Lines {
    uint64_t file_offset;
    jitdump::DebugInfo info;
  };
  struct Mapped {
    const Body* body;
    uint64_t length;  // with the table
  };

  // Formats the detail only for a rule's first finding.
  template <typename... Args>
  Finding& report(const Rule& rule, uint64_t file_offset, fmt::format_string<Args...> detail,
                  Args&&... args) {
    for (Finding& finding : findings_) {
      if (finding.rule != &rule) continue;
      ++finding.count;
      return finding;
    }
    findings_.push_back({&rule, 1, file_offset, fmt::format(detail, std::forward<Args>(args)...)});
    return findings_.back();
  }

  void check_whole_file() {
    const jitdump::Contents& contents = dump_.contents();
    if (const auto& tear = contents.tear) {
      report(tear->kind == jitdump::Tear::Kind::kZeroTail ? rules::kZeroTail : rules::kTorn,
             tear->file_offset, "{}", tear->cause);
    }
    if (const auto& damage = contents.first_damage) {
      report(rules::kDamagedRecord, damage->file_offset, "{}", damage->error.what()).count =
          contents.damaged_record_count;
    }
    if (const auto& loss = contents.first_loss) {
      report(rules::kWriterLoss, loss->file_offset, "the writer failed: {}",
             std::strerror(loss->error_number));
    }
    if (contents.not_for_perf) {
      report(rules::kNotForPerf, dump_.header().size, "the writer left out what only perf reads");
    }
    if (const jitdump::MethodTable table(dump_); table.damage()) {
      report(rules::kMethodsDamaged, table.damage()->file_offset, "{}",
             table.damage()->error.what());
    }
    if (contents.bodies.empty()) report(rules::kNoCode, dump_.header().size, "there is no load");
  }

  void check_header() {
    const jitdump::Header& header = dump_.header();
    const std::string name = dump_.path().substr(dump_.path().rfind('/') + 1);
    if (dump_.file().is_named_file() && name != fmt::format("jit-{}.dump", header.pid)) {
      report(rules::kFileName, 0, "the dump of process {} is called {}", header.pid, name);
    }
    if ((header.flags & ~wire::perf::kFlagArchTimestamp) != 0) {
      report(rules::kHeaderFlags, offsetof(wire::perf::FileHeader, flags), "the flags are {:#x}",
             header.flags);
    }
    if (header.clock == jitdump::Clock::kCpuCounter) {
      report(rules::kCpuCounter, offsetof(wire::perf::FileHeader, flags),
             "timestamps are from the CPU's counter");
    }
  }

  // Follows the records as perf does.
  void check_records() {
    bool closed = false;
    while (const std::optional<Record> record = records_.next()) {
      if (closed) {
        report(rules::kAfterClose, record->file_offset, "a record follows the close record");
      }
      closed |= record->kind == RecordKind::kClose;
      try {
        check_record(*record);
      } catch (const Error&) {
        lines_.reset();  // check_whole_file has counted the damage
      }
    }
    if (lines_ && !records_.tear()) report_misplaced(*lines_, "the end of the file");
  }

  void check_record(const Record& record) {
    if (record.kind == RecordKind::kLoad) check_load(record, records_.load(record));
    if (record.kind == RecordKind::kMove) {
      report(rules::kMoveRecord, record.file_offset, "a record moves code to {:#x}",
             records_.move(record).new_code_addr);
    }
    if (record.kind == RecordKind::kUnknown) {
      report(rules::kUnknownRecord, record.file_offset, "a record has the id {}", record.id);
    }
    if (record.kind == RecordKind::kDebugInfo) {
      const jitdump::DebugInfo info = records_.debug_info(record);
      if (lines_) report_misplaced(*lines_, "another debug_info record");
      lines_.reset();
      if (info.entry_count != 0) lines_ = Lines{record.file_offset, info};
    }
  }

  void check_load(const Record& record, const jitdump::Load& load) {
    const uint64_t at = record.file_offset;
    if (dump_.header().clock == jitdump::Clock::kMonotonicNs &&
        record.timestamp >= kImplausibleUptimeNs) {
      report(rules::kWallClock, at, "the timestamp {} is no time since boot", record.timestamp);
    }
    if (load.pid != dump_.header().pid) {
      report(rules::kForeignPid, at, "'{}' belongs to process {}, the dump to {}", load.name,
             load.pid, dump_.header().pid);
    }
    if (load.code.size() != load.code_size) {
      report(rules::kCodeMissing, at, "'{}' comes without its code", load.name);
    } else if (load.padding != 0) {
      report(rules::kCodePadded, at, "'{}' has {} after its code", load.name,
             counted(load.padding, "byte"));
    }
    if (load.vma != load.code_addr) {
      report(rules::kVmaDiffers, at, "'{}' has vma {:#x} and code_addr {:#x}", load.name, load.vma,
             load.code_addr);
    }
    if (const std::optional<Lines> lines = std::exchange(lines_, std::nullopt)) {
      check_lines(*lines, load);
    }
  }

  void check_lines(const Lines& lines, const jitdump::Load& load) {
    const jitdump::DebugInfo& info = lines.info;
    const uint64_t at = lines.file_offset;
    if (info.code_addr != load.code_addr) return report_misplaced(lines, "other code's load");
    if (!info.sorted) report(rules::kLinesUnsorted, at, "the lines of '{}' go back", load.name);
    if (info.abbreviates_files) {
      report(rules::kFileAbbreviated, at, "a line of '{}' has the file name 0xff", load.name);
    }
    const uint64_t end_addr = load.code_addr + load.code_size;
    if (const uint64_t bias = dump_.contents().line_bias; bias != 0) {
      report(rules::kLinesShifted, at, "the lines of '{}' lie {} bytes too high", load.name, bias);
    } else if (info.lowest_addr + jitdump::kLongestLeadIn < load.code_addr ||
               info.highest_addr > end_addr) {
      report(rules::kLinesOutsideCode, at, "'{}' at {:#x}-{:#x} has lines at {:#x}-{:#x}",
             load.name, load.code_addr, end_addr, info.lowest_addr, info.highest_addr);
    } else if (info.highest_addr < end_addr && !info.closed) {
      report(rules::kLinesUnclosed, at, "the lines of '{}' stop {} before its end", load.name,
             counted(end_addr - info.highest_addr, "byte"));
    }
  }

  void report_misplaced(const Lines& lines, std::string_view follower) {
    report(rules::kLinesMisplaced, lines.file_offset, "lines for {:#x} are followed by {}",
           lines.info.code_addr, follower);
  }

  void check_functions() {
    std::map<std::pair<uint32_t, uint64_t>, const Body*> by_index;
    for (const Body& body : dump_.bodies()) {
      if (body.moved) continue;
      const auto [first, fresh] = by_index.try_emplace({body.pid, body.code_index}, &body);
      if (!fresh) {
        report(rules::kCodeIndexReused, body.load_offset, "'{}' has the code_index {} of '{}'",
               body.name, body.code_index, first->second->name);
      }
      check_mapping(body);
      if (!body.has_inline_stacks) continue;
      if (const jitdump::SourceMap source(dump_, body); source.damage()) {
        report(rules::kInlineStacksDamaged, body.debug_info_offset, "{}", source.damage()->what());
      }
    }
  }

  void check_mapping(const Body& body) {
    const uint64_t begin = body.runtime_addr;
    const auto unwinding = dump_.unwinding_of(body);
    const uint64_t table_size = unwinding ? unwinding->mapped_size : 0;
    const Mapped mapped{&body, table_size == 0 ? body.size : (body.size + 7) / 8 * 8 + table_size};

    // Code that this load overwrites is dead, and cannot be harmed.
    auto next = mapped_.erase(mapped_.lower_bound(begin), mapped_.lower_bound(begin + body.size));
    if (next != mapped_.begin()) {
      const auto previous = std::prev(next);
      if (begin - previous->first < previous->second.body->size) {
        mapped_.erase(previous);
      } else {
        check_neighbours(previous->second, body);
      }
    }
    if (next != mapped_.end()) check_neighbours(mapped, *next->second.body);
    mapped_[begin] = mapped;
  }

  void check_neighbours(const Mapped& lower, const Body& upper) {
    const Body& owner = *lower.body;
    const bool coexist = owner.load_time < upper.unload_time && upper.load_time < owner.unload_time;
    if (coexist && upper.runtime_addr - owner.runtime_addr < lower.length) {
      report(rules::kUnwindingOverlap, owner.unwinding_offset,
             "the unwinding table of '{}' reaches into '{}'", owner.name, upper.name);
    }
  }

  const jitdump::Dump& dump_;
  jitdump::RecordReader records_;
  std::optional<Lines> lines_;  // what perf would give to the next load
  std::map<uint64_t, Mapped> mapped_;
  std::vector<Finding> findings_;
};

std::string_view name_of(Severity severity) {
  return severity == Severity::kProblem ? "problem" : "note";
}

std::string_view verdict(const std::vector<Finding>& findings) {
  if (has_problems(findings)) return "perf will misread this dump.\n";
  const bool has_moves =
      std::ranges::find(findings, &rules::kMoveRecord, &Finding::rule) != findings.end();
  return has_moves ? "Only a perf older than 6.17 can read this dump.\n"
                   : "Found nothing that would make perf misread this dump.\n";
}

}  // namespace

std::vector<Finding> check(const jitdump::Dump& dump) {
  return Checker(dump).run();
}

bool has_problems(const std::vector<Finding>& findings) {
  return !findings.empty() && findings.front().rule->severity == Severity::kProblem;
}

void print_findings(const std::vector<Finding>& findings, OutputFile& out) {
  for (const Finding& finding : findings) {
    const Rule& rule = *finding.rule;
    out.print("{} [{}]: {}\n", name_of(rule.severity), rule.code, printable(finding.first_detail));
    out.print("  At offset {:#x}{}.\n", finding.first_offset,
              finding.count > 1 ? ", and in " + counted(finding.count - 1, "more place") : "");
    out.print("  {}\n  {}\n\n", rule.effect, rule.cure);
  }
  out.write(verdict(findings));
}

void write_findings(const std::vector<Finding>& findings, JsonWriter& json) {
  json.key("findings").begin_array();
  for (const Finding& finding : findings) {
    const Rule& rule = *finding.rule;
    json.begin_object().field("code", rule.code).field("severity", name_of(rule.severity));
    json.field("count", finding.count).field("offset", finding.first_offset);
    json.field("text", finding.first_detail).field("effect", rule.effect).field("cure", rule.cure);
    json.end_object();
  }
  json.end_array();
}

}  // namespace jitagent::inspect
