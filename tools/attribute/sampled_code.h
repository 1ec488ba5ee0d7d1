// Reads the machine code of the symbols in which samples fell.
#pragma once

#include <map>

#include "tools/attribute/locator.h"
#include "tools/events/call_chain.h"
#include "tools/profile/machine_code.h"

namespace jitagent::attribute {

class SampledCode : public profile::CodeReader {
 public:
  SampledCode(const profile::Profile& profile, Locator& locator, const LoadOptions& options)
      : profile_(profile), locator_(locator), options_(options) {}

  // Call for each sample that the profile gets, with its innermost address.
  void note(const process::Process& process, const events::ChainEntry& leaf) {
    leaves_.push_back({&process, leaf});
  }
  // Call once those samples have their stacks, and before they are sorted.
  void find_origins();

  profile::MachineCode code_of(profile::SymbolId symbol) override;
  std::vector<profile::SourcePosition> source_at(profile::SymbolId symbol,
                                                 uint64_t offset) override;
  std::string name_at(profile::SymbolId symbol, uint64_t runtime_addr) override;

 private:
  struct Leaf {
    const process::Process* process;
    events::ChainEntry entry;
  };
  // Where and when a symbol was first sampled.
  struct Origin {
    const process::Process* process;
    uint64_t runtime_addr;  // of the symbol's start
    uint64_t time_ns;
    Location location;
  };

  profile::SourcePosition named(std::string_view raw_name, const runtimes::Runtime& runtime) const;

  const profile::Profile& profile_;
  Locator& locator_;
  const LoadOptions& options_;
  std::vector<Leaf> leaves_;
  std::map<profile::SymbolId, Origin> origins_;
};

}  // namespace jitagent::attribute
