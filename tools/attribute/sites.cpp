#include "tools/attribute/sites.h"

namespace jitagent::attribute {
namespace {

unwind::CodeAddress code_at(const Location& location, uint64_t runtime_addr) {
  if (location.residence != nullptr) {
    return {.dump = &location.dump->dump(),
            .body = &location.dump->body_of(*location.residence),
            .address = runtime_addr - location.residence->begin,
            .kind = location.residence->kind,
            .without_prologue = location.dump->runtime().without_prologue,
            .interpreter_lacks_frame = location.dump->runtime().interpreter_lacks_frame};
  }
  return {.image = location.image, .address = location.elf_addr.value_or(UINT64_MAX)};
}

}  // namespace

void Sites::replace(Site& site, const process::Process& process, const events::ChainEntry& entry,
                    uint64_t time_ns) {
  if (!site.is_empty()) {
    // Samples are only roughly in the order of time, so the newest are the likeliest.
    const std::pair key(table_index(process, entry.mode, entry.interrupted), entry.address);
    const auto [first, last] = at_other_times_.equal_range(key);
    for (auto other = last; other != first;) {
      if ((--other)->second.validity.contains(time_ns)) return std::swap(site, other->second);
    }
    at_other_times_.emplace_hint(last, key, site);
  }
  process::Validity validity;
  const bool is_queued = entry.interrupted && entry.address == events::kWaitingForCpu;
  const Location location =
      is_queued ? Location()
                : locator_.locate(process, entry.mode, entry.address, time_ns, validity);
  NewSite found{.location = location,
                .address = entry.address,
                .gap = is_queued ? "[waiting for a CPU]" : ""};
  unwind::CodeAddress code = code_at(location, entry.address);
  if (code.body != nullptr && code.kind != jitdump::CodeKind::kCompiled) {
    code.vm_frames = location.dump->vm_frames();
  }
  if (code.vm_frames != nullptr) {
    interpreters_.try_emplace(code.vm_frames, location);
    if (!entry.interrupted) found.gap = code.vm_frames->gap_at(entry.address + 1);
    code.is_gap = !found.gap.empty();
  }
  site = {.address = entry.address,
          .validity = validity,
          .id = announce(found, code),
          .kind = location.kind,
          .problem = location.problem,
          .doubt = location.doubt};
}

SiteId Sites::in_context(const runtimes::VmFrames& frames, uint64_t context) {
  auto [entry, is_new] = by_context_.try_emplace({&frames, context});
  if (is_new) entry.value() = announce({interpreters_.at(&frames), 0, &frames, context}, {});
  return entry->second;
}

SiteId Sites::announce(const NewSite& site, const unwind::CodeAddress& code) {
  new_sites_.push_back(site);
  code_.push_back(code);
  return static_cast<SiteId>(code_.size() - 1);
}

void Sites::take_new(std::vector<NewSite>& sites) {
  sites.clear();
  sites.swap(new_sites_);
}

void Sites::forget(const process::Process& process) {
  for (const bool interrupted : {false, true}) {
    const size_t index = table_index(process, events::CpuMode::kUser, interrupted);
    if (index < tables_.size()) tables_[index].reset();
  }
}

}  // namespace jitagent::attribute
