#include "tools/attribute/locator.h"

#include <fmt/core.h>

namespace jitagent::attribute {
namespace {

using perf_data::CpuMode;
using Match = CodeMatch::Kind;

std::string recorded_build_id(const perf_data::Metadata& metadata, std::string_view path) {
  const auto found = metadata.build_id_by_path.find(path);
  return found == metadata.build_id_by_path.end() ? "" : found->second;
}

// The kernel's mapping is named after a symbol, and carries that symbol's address as its offset.
symbols::KernelIdentity identify_kernel(const Process& kernel,
                                        const perf_data::Metadata& metadata) {
  symbols::KernelIdentity identity;
  identity.build_id = recorded_build_id(metadata, kKernelName);
  identity.os_release = metadata.os_release;
  identity.host = metadata.host;
  for (const Mapping& mapping : kernel.mappings) {
    if (!mapping.path.starts_with(kKernelName)) continue;
    identity.reference_name = mapping.path.substr(kKernelName.size());
    identity.reference_addr = mapping.file_offset;
    if (!mapping.build_id.empty()) identity.build_id = mapping.build_id;
  }
  return identity;
}

Location nameless(Location::Kind kind, Problem problem, const Mapping* mapping = nullptr) {
  Location location;
  location.kind = kind;
  location.problem = problem;
  location.mapping = mapping;
  return location;
}

}  // namespace

Locator::Locator(const ProcessModel& model, const perf_data::Metadata& metadata, uint64_t end_ns,
                 LocatorOptions options)
    : model_(model),
      metadata_(metadata),
      options_(std::move(options)),
      finder_(options_.places, model, metadata, end_ns),
      kernel_(identify_kernel(model.kernel(), metadata)),
      search_{options_.places.symfs, symbols::is_running_kernel(kernel_)} {
  if (metadata.clock && symbols::is_this_machine(kernel_)) {
    search_.ended_here_unix_ns = metadata.clock->to_unix_ns(end_ns);
  }
}

Location Locator::locate(const Process& process, CpuMode mode, uint64_t address, uint64_t time_ns,
                         Validity& validity) {
  switch (mode) {
    case CpuMode::kKernel:
      return locate_kernel(address, time_ns, validity);
    case CpuMode::kHypervisor:
      return nameless(Location::Kind::kElsewhere, Problem::kHypervisor);
    case CpuMode::kGuestKernel:
    case CpuMode::kGuestUser:
      return nameless(Location::Kind::kElsewhere, Problem::kGuest);
    default:
      return locate_user(process, address, time_ns, validity);
  }
}

// Dumps come before mappings, because V8 and .NET map their heaps anew over code that lives on.
Location Locator::locate_user(const Process& process, uint64_t address, uint64_t time_ns,
                              Validity& validity) {
  const JitMatch jit = match_jit(process, address, time_ns, validity);
  if (jit.code.kind == Match::kLive) return in_jit(jit);

  const Mapping* mapping = find_mapping(process, address, time_ns, validity);
  Location location = mapping == nullptr ? nameless(Location::Kind::kElsewhere, Problem::kUnmapped)
                      : is_anonymous(*mapping)
                          ? nameless(Location::Kind::kAnonymous, jit.otherwise, mapping)
                          : in_file(*mapping, address);
  if (location.symbol) return location;
  if (jit.code.kind != Match::kNone) return in_jit(jit);
  return in_perf_map(process, address).value_or(location);
}

Locator::JitMatch Locator::match_jit(const Process& process, uint64_t address, uint64_t time_ns,
                                     Validity& validity) {
  JitMatch best;
  Validity before_fork;
  Validity* narrowed = &validity;
  // Inherited code that is still live beats a load that is yet to come.
  const auto undecided = [&] {
    return best.code.kind == Match::kNone || best.code.kind == Match::kLate;
  };
  for (const Process* owner = &process; owner != nullptr && undecided(); owner = owner->parent) {
    const ProcessDumps& found = dumps_of(*owner);
    if (!found.missing.empty()) best.otherwise = Problem::kDumpMissing;
    for (JitDump* dump : found.dumps) {
      const CodeMatch code = dump->code().find_at(address, time_ns, *narrowed);
      if (code.kind > best.code.kind) best = {code, owner, dump, best.otherwise};
      if (best.otherwise == Problem::kDumpMissing || best.otherwise == Problem::kNotInDump)
        continue;
      const bool ended = narrowed->reached(time_ns, dump->trusted_until_ns());
      best.otherwise = ended ? Problem::kDumpEnded : Problem::kNotInDump;
    }
    time_ns = owner->start_ns;
    narrowed = &before_fork;
  }
  return best;
}

Location Locator::in_jit(const JitMatch& match) const {
  Location location;
  location.kind = Location::Kind::kJit;
  location.process = match.process;
  location.dump = match.dump;
  if (match.code.kind == Match::kAmbiguous) {
    location.problem = Problem::kAmbiguous;
  } else if (match.code.kind == Match::kUntrusted && !options_.stale_names) {
    location.problem = Problem::kDumpEnded;
  } else {
    location.body = match.code.body;
    if (match.code.kind == Match::kLate) location.doubt = Doubt::kLate;
    if (match.code.kind == Match::kTorn) location.doubt = Doubt::kTornDump;
  }
  return location;
}

Location Locator::in_file(const Mapping& mapping, uint64_t address) {
  using State = symbols::NativeImage::State;
  symbols::NativeImage& image = image_of(mapping);
  Location location = nameless(Location::Kind::kNative, Problem::kNone, &mapping);
  location.image = &image;
  // Old kernels give the vdso its address as its offset.
  const uint64_t mapped_offset = mapping.path == "[vdso]" ? 0 : mapping.file_offset;
  location.elf_addr = image.elf_addr_of(address - mapping.runtime_addr + mapped_offset);
  if (location.elf_addr) location.symbol = image.find_symbol(*location.elf_addr);
  if (!location.symbol) {
    location.problem = image.state() == State::kMissing   ? Problem::kFileMissing
                       : image.state() == State::kDiffers ? Problem::kFileDiffers
                                                          : Problem::kNoSymbol;
  }
  return location;
}

std::optional<Location> Locator::in_perf_map(const Process& process, uint64_t address) {
  for (const Process* owner = &process; owner != nullptr; owner = owner->parent) {
    const auto [entry, is_new] = perf_maps_.try_emplace(owner->index);
    if (is_new) entry->second = finder_.find_perf_map(*owner, dumps_of(*owner).own_pid);
    if (!entry->second) continue;
    Location location;
    location.kind = Location::Kind::kPerfMap;
    location.process = owner;
    location.perf_map = &*entry->second;
    location.symbol = entry->second->contents.symbols.find(address);
    if (entry->second->contents.reused.find(address)) location.doubt = Doubt::kReusedInMap;
    if (location.symbol) return location;
  }
  return std::nullopt;
}

Location Locator::locate_kernel(uint64_t address, uint64_t time_ns, Validity& validity) {
  if (!kernel_symbols_) kernel_symbols_.emplace(kernel_, options_.kallsyms);
  const Mapping* mapping = find_mapping(model_.kernel(), address, time_ns, validity);
  Location location = nameless(Location::Kind::kKernel, Problem::kNone, mapping);
  // Such as a BPF program: kallsyms would give what is there now.
  if (mapping == nullptr) return nameless(Location::Kind::kKernel, Problem::kUnmapped);
  location.symbol = kernel_symbols_->find(address, !mapping->path.starts_with(kKernelName));
  if (!location.symbol) {
    location.problem =
        kernel_symbols_->available() ? Problem::kNoSymbol : Problem::kNoKernelSymbols;
  }
  return location;
}

const ProcessDumps& Locator::dumps_of(const Process& process) {
  const auto [entry, is_new] = dumps_.try_emplace(process.index);
  if (is_new) entry->second = finder_.find_dumps(process);
  return entry->second;
}

symbols::NativeImage& Locator::image_of(const Mapping& mapping) {
  symbols::NativeImage*& image = image_by_mapping_[&mapping];
  if (image != nullptr) return *image;
  symbols::FileIdentity identity{std::string(path_of(mapping)), mapping.build_id, mapping.inode,
                                 mapping.pid};
  identity.build_id_from_path = identity.build_id.empty();
  if (identity.build_id_from_path) identity.build_id = recorded_build_id(metadata_, mapping.path);
  // A 32-bit process has another vdso than ours, and than the one that perf saved.
  const bool low_vdso = mapping.path == "[vdso]" && mapping.runtime_addr <= UINT32_MAX;
  if (low_vdso && sizeof(void*) == sizeof(uint64_t)) identity = {"[vdso32]", "", 0, mapping.pid};
  symbols::SearchOptions search = search_;
  // perf inject writes its files after the recording.
  if (pid_of_injected_file(identity.path)) search.ended_here_unix_ns = 0;
  // perf's id is that of the file that it found at its end, which may even have the old inode.
  if (identity.build_id_from_path && metadata_.clock && search.ended_here_unix_ns != 0) {
    const perf_data::ClockReference& clock = *metadata_.clock;
    const uint64_t mapped_unix_ns = clock.to_unix_ns(std::max(mapping.time_ns, clock.time_ns));
    identity.rewritten =
        symbols::was_written_between(identity.path, mapped_unix_ns, search.ended_here_unix_ns);
  }
  const std::string key = fmt::format("{} {} {} {}", identity.inode, identity.rewritten,
                                      identity.build_id, identity.path);
  image = &images_.try_emplace(key, std::move(identity), search).first->second;
  return *image;
}

}  // namespace jitagent::attribute
