// The dumps of a running process, for the time of one recording.
#pragma once

#include <string>
#include <vector>

#include "tools/record/settings.h"
#include "tools/record/target.h"
#include "tools/record/work_dir.h"
#include "tools/sampler/existing.h"

namespace jitagent::record {

// Starts the agent in a JVM where it is not recording. Of the recordings that then share it, the
// last to end stops it and removes its dump. Any other writer is left as it is.
class BorrowedDumps {
 public:
  explicit BorrowedDumps(const Target& target) : target_(target) {}
  BorrowedDumps(const BorrowedDumps&) = delete;
  BorrowedDumps& operator=(const BorrowedDumps&) = delete;
  // After a failure, too, the target is left as it was found.
  ~BorrowedDumps();

  // Throws an Error when the recording would have no names, or not the stacks that it asks for.
  void borrow(const Settings& settings, Stacks stacks);
  // Links the growing dumps into `work`, and says under which paths.
  void link_into(const WorkDir& work, sampler::Substitutes& substitutes);
  // For a recording that stays on: replaces the agent's dump before it reaches its cap, and drops
  // the one that was replaced last time. Another's agent is taken over only once its dump is full.
  void renew(const Settings& settings, const WorkDir& work);
  // Turns those links into files. Returns whether all went well.
  bool give_back(bool leave_originals);

 private:
  struct Dump {
    std::string path;     // as the target names it
    FileDescriptor file;  // held open, since a container's files go with it
    std::string link;
    bool is_replaced = false;
  };

  void claim_agent();
  void link(Dump& dump, const WorkDir& work);
  bool release_agent();
  void remove_original(const std::string& path) const;

  const Target& target_;
  std::vector<Dump> dumps_;
  std::string agent_path_;
  FileDescriptor agent_claim_;
  uint64_t first_size_ = 0;
  bool shares_agent_ = false;  // a recording started it, this one or another
  bool must_remove_ = false;
};

// Whether another recording is using this dump of an agent.
bool is_in_use(const FileDescriptor& dump);
// Whether the agent is recording without unwinding tables.
bool agent_lacks_tables(const Target& target);
// Throws the Error that borrow() would throw for the dump of an agent that is recording.
void require_usable_dump(const Target& target, Stacks stacks);

// Stops the agent in a JVM that writes below `dump_dir`, unless another recording is using it.
void stop_unused_agent(const Target& target, const std::string& dump_dir);

}  // namespace jitagent::record
