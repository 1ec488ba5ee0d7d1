// A profile put together by hand: process 812 ("java"), whose generated code is the only image
// unless a test adds more.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "tests/support/scratch.h"
#include "tools/export/export.h"

namespace jitagent::test {

struct Call {
  std::string name;
  uint32_t line = 0;
  profile::Category category = profile::Category::kCompiled;
  uint64_t address = 0;
  profile::ImageId image{0};
  profile::TierId tier = profile::TierId::kNone;
};

class BuiltProfile {
 public:
  static constexpr uint64_t kStartNs = 7'000'000'000;
  static constexpr uint64_t kPeriodNs = 500'000;

  BuiltProfile() {
    data.start_ns = data.end_ns = kStartNs;
    data.events.add({"cpu-clock:u", profile::Unit::kCpuNanoseconds, 2000, 0, 0});
    data.processes.add({812, "java", "/opt/jdk/bin/java", kStartNs, std::nullopt});
    data.images.add({profile::ImageKind::kJit, "812.jo", "/tmp/jit-812.dump", ""});
  }

  profile::ThreadId thread(int32_t tid, const std::string& name,
                           profile::ThreadRole role = profile::ThreadRole::kApplication,
                           profile::ProcessId process = {}) {
    return data.threads.add({process, tid, name, role, kStartNs, std::nullopt, 0});
  }

  profile::FunctionId function(const std::string& name, profile::ImageId image = {}) {
    for (const profile::FunctionId id : data.functions.ids()) {
      if (data.functions[id].name == name && data.functions[id].image == image) return id;
    }
    return data.functions.add({name, image, data.files.add("app/" + name + ".java")});
  }

  // `calls` starts at the root.
  void sample(profile::ThreadId thread, const std::vector<Call>& calls, int count = 1,
              uint64_t period = kPeriodNs) {
    profile::Stack stack;
    uint16_t depth = 0;
    for (const Call& call : calls) {
      depth = call.category == profile::Category::kInlined ? depth + 1 : 0;
      const profile::FunctionId id = function(call.name, call.image);
      stack.frame = unique<profile::FrameId>(
          data.frames,
          profile::Frame{call.address, id, profile::SymbolId::kNone, data.functions[id].file,
                         call.line, depth, call.category, call.tier});
      stack.caller = unique<profile::StackId>(data.stacks, stack);
    }
    for (; count > 0; --count) {
      data.end_ns += kPeriodNs;
      data.samples.push_back({data.end_ns, period, thread, stack.caller, {}});
      ++data.threads[thread].sample_count;
      ++data.events[{}].sample_count;
      data.events[{}].total_period += period;
    }
  }

  std::string exported(exporter::Format format, const exporter::Options& options = {}) const {
    const ScratchDir scratch;
    exporter::write_profile(data, format, scratch / "out", options);
    return read_file(scratch / "out");
  }

  profile::Profile data;

 private:
  template <typename Id, typename Row>
  static Id unique(profile::Table<Id, Row>& table, const Row& row) {
    for (const Id id : table.ids()) {
      if (table[id] == row) return id;
    }
    return table.add(row);
  }
};

}  // namespace jitagent::test
