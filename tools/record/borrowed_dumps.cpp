#include "tools/record/borrowed_dumps.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "tools/base/error.h"
#include "tools/jitdump/dump.h"
#include "tools/record/agents.h"
#include "tools/record/attach.h"
#include "tools/record/jvm.h"
#include "tools/record/renewal.h"

namespace jitagent::record {
namespace {

// Recordings tell each other of themselves by shared locks on bytes of the agent's dump. The kernel
// drops a lock however its holder ends.
enum class Claim : uint8_t { kInUse, kStartedByRecording };

struct flock lock_for(Claim claim, short type) {
  struct flock lock {};
  lock.l_type = type;
  lock.l_start = static_cast<off_t>(claim);
  lock.l_len = 1;
  return lock;
}

void make_claim(const FileDescriptor& dump, Claim claim) {
  struct flock lock = lock_for(claim, F_RDLCK);
  fcntl(dump.get(), F_OFD_SETLK, &lock);
}

bool is_claimed_by_another(const FileDescriptor& dump, Claim claim) {
  struct flock lock = lock_for(claim, F_WRLCK);
  return fcntl(dump.get(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

struct DumpState {
  bool lacks_tables = false;
  bool is_full = false;
};

DumpState state_of(const FileDescriptor& file) {
  try {
    const jitdump::Dump dump(InputFile::open_regular(proc_path(file)));
    const auto& loss = dump.contents().first_loss;
    const auto has_table = [](const jitdump::Body& body) { return body.unwinding_offset != 0; };
    return {!dump.bodies().empty() &&
                std::none_of(dump.bodies().begin(), dump.bodies().end(), has_table),
            loss && loss->error_number == EFBIG};
  } catch (const Error&) {
    return {};  // the report will say what is wrong with it
  }
}

// How to get a new dump, written with `option`.
std::string how_to_start_afresh(const Target& target, const FileDescriptor& dump,
                                std::string_view option) {
  if (is_claimed_by_another(dump, Claim::kStartedByRecording)) {
    return "Another jitagent is recording it. Record again once that has ended.";
  }
  try {
    require_attachable(target);
  } catch (const Error&) {
    return fmt::format("It cannot be attached to, so restart it with the agent option {}.", option);
  }
  return fmt::format("Run `jitagent attach {} stop`, then record again.", target.pid());
}

void turn_link_into_file(const std::string& link, const FileDescriptor& file) {
  unlink(link.c_str());
  if (linkat(AT_FDCWD, proc_path(file).c_str(), AT_FDCWD, link.c_str(), AT_SYMLINK_FOLLOW) != 0) {
    copy_to_new_file(file, link);
  }
}

}  // namespace

BorrowedDumps::~BorrowedDumps() {
  release_agent();
  if (must_remove_) remove_original(agent_path_);
}

void BorrowedDumps::remove_original(const std::string& path) const {
  const std::string directory = directory_name(path);
  const FileDescriptor inner = target_.open(directory, O_PATH | O_DIRECTORY);
  const FileDescriptor outer = target_.open(directory_name(directory), O_PATH | O_DIRECTORY);
  unlinkat(inner.get(), std::string(base_name(path)).c_str(), 0);
  unlinkat(outer.get(), std::string(base_name(directory)).c_str(), AT_REMOVEDIR);
}

void BorrowedDumps::borrow(const Settings& settings, Stacks stacks) {
  const AttachTurn turn(target_);
  const Strings dumps_before = find_dumps(target_.mapped_files());
  agent_path_ = agent_dump(target_);
  const bool was_recording = !agent_path_.empty();
  if (!was_recording && (is_jvm(target_) || !describes_its_code(target_))) {
    agent_path_ = start_agent(target_, jvm_agent_options(settings.agent_options));
    // A copy of the agent under another name may have been at work.
    shares_agent_ = std::count(dumps_before.begin(), dumps_before.end(), agent_path_) == 0;
  } else if (!settings.agent_options.empty() && !settings.every) {
    print_warning(target_.label() +
                  " describes its code already, so --agent-options has no effect");
  }
  if (!agent_path_.empty()) {
    claim_agent();
    if (was_recording) {
      require_usable_dump(target_, stacks);
    } else if (parse_agent_options(settings.agent_options).max_size != 0 &&
               state_of(agent_claim_).is_full) {
      throw Error("the code of " + target_.label() + " does not fit in a dump of that max-size",
                  "Raise max-size in --agent-options, or leave it out.");
    }
  }
  for (const MapsEntry& entry : target_.mappings()) {
    const auto is_same = [&](const Dump& dump) { return dump.path == entry.path; };
    if (!pid_of_dump(entry.path) || std::any_of(dumps_.begin(), dumps_.end(), is_same)) continue;
    dumps_.push_back({entry.path, target_.open_mapped(entry.path), {}});
    if (dumps_.back().file) continue;
    throw Error(fmt::format("cannot open {}, the dump of {}", entry.path, target_.label()),
                "Run this as root.");
  }
}

void BorrowedDumps::claim_agent() {
  agent_claim_ = target_.open_mapped(agent_path_);
  first_size_ = size_of(agent_claim_);
  shares_agent_ |= is_claimed_by_another(agent_claim_, Claim::kStartedByRecording);
  make_claim(agent_claim_, Claim::kInUse);
  if (shares_agent_) make_claim(agent_claim_, Claim::kStartedByRecording);
}

void BorrowedDumps::link(Dump& dump, const WorkDir& work) {
  dump.link = work.place_for_dump(dump.path);
  if (symlink(proc_path(dump.file).c_str(), dump.link.c_str()) != 0) {
    throw Error::from_errno(errno, "cannot create " + dump.link);
  }
}

void BorrowedDumps::link_into(const WorkDir& work, sampler::Substitutes& substitutes) {
  for (Dump& dump : dumps_) {
    link(dump, work);
    substitutes.push_back({target_.pid(), dump.path, dump.link});
  }
}

void BorrowedDumps::renew(const Settings& settings, const WorkDir& work) {
  std::erase_if(dumps_, [](const Dump& dump) {
    if (dump.is_replaced) unlink(dump.link.c_str());
    if (dump.is_replaced) rmdir(directory_name(dump.link).c_str());
    return dump.is_replaced;
  });
  if (!agent_claim_ || !target_.is_alive()) return;
  const bool is_due = shares_agent_
                          ? is_due_for_renewal(size_of(agent_claim_), first_size_, settings)
                          : state_of(agent_claim_).is_full;
  if (!is_due) return;
  const std::string old_path = agent_path_;
  const AttachTurn turn(target_);
  if (is_in_use(agent_claim_) || agent_dump(target_) != old_path) return;
  const std::string new_path = renew_dump(target_, settings);
  if (new_path.empty()) return;

  if (std::exchange(shares_agent_, true)) remove_original(old_path);
  for (Dump& dump : dumps_) dump.is_replaced = dump.path == old_path;
  agent_path_ = new_path;
  claim_agent();
  link(dumps_.emplace_back(Dump{new_path, target_.open_mapped(new_path), {}}), work);
}

bool BorrowedDumps::give_back(bool leave_originals) {
  bool is_whole = release_agent();
  for (const Dump& dump : dumps_) {
    try {
      turn_link_into_file(dump.link, dump.file);
    } catch (const Error& error) {
      print_warning(error.what(), fmt::format("The dump stays at {}.", dump.path));
      is_whole = false;
    }
  }
  if (leave_originals || !is_whole) must_remove_ = false;
  return is_whole;
}

bool BorrowedDumps::release_agent() {
  if (!std::exchange(shares_agent_, false)) return true;
  const AttachTurn turn(target_);
  const bool is_last = !is_in_use(agent_claim_);
  close(agent_claim_.release());
  if (!is_last) return true;
  try {
    if (agent_dump(target_) == agent_path_) stop_agent(target_);
  } catch (const std::exception& error) {
    // The JVM may have ended meanwhile.
    if (agent_dump(target_) == agent_path_) {
      print_warning(fmt::format("the agent is still recording: {}", error.what()),
                    fmt::format("Stop it with: jitagent attach {} stop", target_.pid()));
      return false;
    }
  }
  must_remove_ = true;
  return true;
}

bool is_in_use(const FileDescriptor& dump) {
  return is_claimed_by_another(dump, Claim::kInUse);
}

bool agent_lacks_tables(const Target& target) {
  return state_of(target.open_mapped(agent_dump(target))).lacks_tables;
}

void require_usable_dump(const Target& target, Stacks stacks) {
  const FileDescriptor dump = target.open_mapped(agent_dump(target));
  const DumpState state = state_of(dump);
  if (state.is_full) {
    throw Error(fmt::format("the agent in {} has filled its dump, so newer code has no names",
                            target.label()),
                how_to_start_afresh(target, dump, "max-size=unlimited"));
  }
  if (stacks == Stacks::kUnwind && state.lacks_tables) {
    throw Error(
        fmt::format("the agent in {} was started without unwind=on, so its Java stacks cannot be "
                    "unwound",
                    target.label()),
        how_to_start_afresh(target, dump, "unwind=on") +
            "\nFor methods without their callers: `jitagent record --stacks fp`.");
  }
}

void stop_unused_agent(const Target& target, const std::string& dump_dir) {
  const AttachTurn turn(target);
  const std::string dump = agent_dump(target);
  if (dump.starts_with(dump_dir + "/") && !is_in_use(target.open_mapped(dump))) {
    stop_agent(target);
  }
}

}  // namespace jitagent::record
