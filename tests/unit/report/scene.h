// Builds a recording with its dumps, and loads it.
#pragma once

#include "tests/support/dump_builder.h"
#include "tests/support/recording_builder.h"
#include "tests/support/scratch.h"
#include "tools/attribute/load.h"
#include "tools/events/call_chain.h"

namespace jitagent::profile {

using events::CpuMode;
using events::kContextKernel;
using events::kContextUser;
using test::DumpBuilder;
using Names = std::vector<std::string>;

inline constexpr uint64_t kSecond = 1'000'000'000;
inline constexpr uint32_t kPid = DumpBuilder::kPid;
inline constexpr uint64_t kHeap = 0x10000;

// A recording in the making, with its files in a scratch directory.
struct Scene {
  Scene() { options.input = directory / "perf.data"; }

  // Process kPid has a code heap, and maps this dump.
  void add_dump(const DumpBuilder& dump, const std::string& folder = "a") {
    std::filesystem::create_directory(directory / folder);
    test::write_file(directory / (folder + "/jit-7.dump"), dump.bytes());
    recording.mmap(1, kPid, 0x1000, 0x1000, directory / (folder + "/jit-7.dump"));
    recording.mmap(1, kPid, kHeap, 0x1000, "//anon");
  }

  // Makes process kPid one of a runtime.
  void map_file(const std::string& name) {
    recording.mmap(1, kPid, 0x8000, 0x100, "/none/" + name);
  }

  const Profile& load() {
    test::write_file(options.input, recording.file());
    return profile = attribute::load(options);
  }

  // Each sample's stack, root first. Code without a name goes by its image.
  Names stacks() {
    Names names;
    for (const Sample& sample : load().samples) {
      std::string text;
      for (StackId id = sample.stack; id != StackId::kNone; id = profile.stacks[id].caller) {
        const Function& function =
            profile.functions[profile.frames[profile.stacks[id].frame].function];
        text.insert(0, text.empty() ? "" : ";");
        text.insert(
            0, function.name == kNoSymbols ? profile.images[function.image].name : function.name);
      }
      names.push_back(text);
    }
    return names;
  }

  Names applications() {
    Names names;
    for (const Sample& sample : load().samples) {
      names.push_back(profile.processes[profile.threads[sample.thread].process].name);
    }
    return names;
  }

  template <typename Entry>
  static Names codes(const std::vector<Entry>& entries) {
    Names names;
    for (const Entry& entry : entries) names.push_back(entry.code);
    return names;
  }
  Names reasons() const { return codes(profile.diagnosis.unresolved_reasons); }
  Names warnings() const { return codes(profile.diagnosis.warnings); }

  test::ScratchDir directory;
  test::RecordingBuilder recording;
  attribute::LoadOptions options;
  Profile profile;
};

inline DumpBuilder new_dump(uint64_t flags = 0) {
  return DumpBuilder().header(flags);
}

}  // namespace jitagent::profile
