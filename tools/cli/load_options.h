// What the commands that read a recording have in common.
#pragma once

#include "tools/cli/command.h"
#include "tools/inputs/inputs.h"

namespace jitagent::cli {

// -i, and files as arguments. See with_default().
void add_input_files(CLI::App& app, std::vector<std::string>& paths);
// The paths, or else perf.data.
std::vector<std::string> with_default(const std::vector<std::string>& paths);

// Where to look for other files, and which samples and frames to keep.
void add_load_options(CLI::App& app, inputs::Options& all);

// Throws a UsageError when the output is one of the inputs.
void refuse_to_overwrite_input(const std::vector<std::string>& paths, const std::string& output);

// The profile of a command that shows one event. Its warnings are printed when it goes, so that
// they follow the output, or precede an error that they may explain.
class LoadedProfile {
 public:
  // Throws an Error if there are no samples. `prefix` starts each warning.
  LoadedProfile(const std::vector<std::string>& paths, inputs::Options options,
                std::string prefix = "");
  LoadedProfile(const LoadedProfile&) = delete;
  ~LoadedProfile();

  const profile::Profile& operator*() const { return profile_; }

 private:
  profile::Profile profile_;
  std::string prefix_;
};

}  // namespace jitagent::cli
