// What the readers of pprof and of folded stacks share. Both formats hold sums for each stack,
// which become single samples again here.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "tools/inputs/inputs.h"
#include "tools/inputs/unpacker.h"
#include "tools/profile/interner.h"

namespace jitagent::inputs {

class SavedProfile {
 public:
  struct Task {
    int32_t pid = 0;
    std::string_view process_name;
    int32_t tid = 0;
    std::string_view thread_name;
  };
  struct Sum {
    profile::StackId stack = profile::StackId::kNone;  // kNone: the file gives no frame
    profile::ThreadId thread = profile::ThreadId::kNone;
    uint64_t samples = 0;  // 0: unknown
    uint64_t period = 0;
    profile::ThreadState state = profile::ThreadState::kRunning;
  };

  SavedProfile(const InputFile& file, const attribute::LoadOptions& options, const Limits& limits);

  const std::string& path() const { return path_; }
  const attribute::LoadOptions& options() const { return options_; }
  profile::Profile& profile() { return profile_; }
  profile::Interner& interner() { return interner_; }

  // Throws an Error once the file has asked for more memory or work than its size can justify.
  void spend(uint64_t bytes);

  profile::ThreadId thread(const Task& task);
  profile::StackId call(profile::StackId caller, profile::FrameId frame);
  profile::ImageId unknown_image();
  void add(const Sum& sum);

  profile::Profile finish(const profile::Event& event, uint64_t duration_ns);

 private:
  void expand(const Sum& sum, uint64_t count, uint64_t duration_ns);

  std::string path_;
  const attribute::LoadOptions& options_;
  Limits limits_;
  uint64_t room_;
  profile::Profile profile_;
  profile::Interner interner_;
  std::map<std::pair<int32_t, std::string>, profile::ProcessId> processes_;
  std::map<std::tuple<profile::ProcessId, int32_t, std::string>, profile::ThreadId> threads_;
  std::vector<Sum> sums_;
  uint64_t sample_count_ = 0;
  uint64_t total_period_ = 0;
};

// Exports call code without a name after its image: "[libz.so.1]". Gives that image's name, or
// nothing for any other name.
std::string_view image_of_nameless(std::string_view function_name);

// Each looks at the start of the unpacked content, which may end anywhere.
bool looks_folded(std::string_view start);
bool looks_like_pprof(std::string_view start);

// `start` is the unpacker's first piece.
profile::Profile read_folded(std::string_view start, Unpacker& rest, SavedProfile& saved);
profile::Profile read_pprof(std::string_view start, Unpacker& rest, SavedProfile& saved);

}  // namespace jitagent::inputs
