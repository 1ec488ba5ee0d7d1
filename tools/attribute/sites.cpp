#include "tools/attribute/sites.h"

namespace jitagent::attribute {
namespace {

static_assert(std::is_standard_layout_v<Site> && offsetof(Site, code) == 0);

unwind::CodeAddress code_at(const Location& location, uint64_t runtime_addr) {
  if (location.residence != nullptr) {
    return {.dump = &location.dump->dump(),
            .body = &location.dump->body_of(*location.residence),
            .address = runtime_addr - location.residence->begin,
            .kind = location.residence->kind,
            .without_prologue = location.dump->runtime().without_prologue};
  }
  return {.image = location.image, .address = location.elf_addr.value_or(UINT64_MAX)};
}

}  // namespace

Site& Sites::add(Space& space, const process::Process& process, events::CpuMode mode,
                 uint64_t address, uint64_t time_ns) {
  Site& site = space.sites.emplace_back();
  const Location location = locator_.locate(process, mode, address, time_ns, site.validity);
  site.other_time = std::exchange(space.newest_by_address[address], &site);
  site.code = code_at(location, address);
  site.kind = location.kind;
  site.problem = location.problem;
  site.doubt = location.doubt;
  site.first_inlined = inlined_frames_.size();
  site.frame_by_role.fill(profile::FrameId::kNone);
  site.frame_by_role[0] = namer_.name(location, process, address, inlined_frames_);
  site.inlined_count = inlined_frames_.size() - site.first_inlined;
  if (site.problem != Problem::kNone) {
    problems_.emplace(site.problem, namer_.image_of(site.frame_by_role[0]));
  }
  return site;
}

unwind::FramePointer Sites::frame_pointer_at(Site& site, bool interrupted) const {
  std::optional<unwind::FramePointer>& known = site.frame_pointer[interrupted];
  if (!known) {
    known = machine_ != nullptr ? find_frame_pointer(site.code, interrupted, *machine_)
                                : unwind::FramePointer::kUnknown;
  }
  return *known;
}

void Sites::forget(const process::Process& process) {
  if (kSharedSpaces + process.index < spaces_.size())
    spaces_[kSharedSpaces + process.index].reset();
}

}  // namespace jitagent::attribute
