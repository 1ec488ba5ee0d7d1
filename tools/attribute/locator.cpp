#include "tools/attribute/locator.h"

#include <unistd.h>

#include <future>

#include "tools/base/files.h"
#include "tools/base/parallel.h"

namespace jitagent::attribute {
namespace {

using events::CpuMode;
using events::Mapping;
using jit_code::CodeMatch;
using jit_code::ProcessDumps;
using process::Process;
using process::Validity;
using Match = CodeMatch::Kind;

jit_code::FilePlaces places_for(const LoadOptions& options) {
  std::string_view input = options.input;
  while (input.size() > 1 && input.ends_with('/')) input.remove_suffix(1);
  jit_code::FilePlaces places{options.symfs, {directory_name(input)}};
  std::ranges::copy(options.jit_dirs, std::back_inserter(places.directories));
  return places;
}

std::string kallsyms_for(const LoadOptions& options) {
  // `perf record --kcore` leaves one.
  const std::string saved = options.input + "/kcore_dir/kallsyms";
  return options.kallsyms.empty() && access(saved.c_str(), R_OK) == 0 ? saved : options.kallsyms;
}

// Why a dump that has nothing at an address does not.
Problem why_not_in(const jit_code::TimedDump& dump, uint64_t time_ns, Validity& validity) {
  if (!validity.reached(time_ns, dump.limits().began_ns)) return Problem::kBeforeDump;
  return validity.reached(time_ns, dump.limits().trusted_until_ns) ? Problem::kDumpEnded
                                                                   : Problem::kNotInDump;
}

Location nameless(Location::Kind kind, Problem problem, const Mapping* mapping = nullptr) {
  Location location;
  location.kind = kind;
  location.problem = problem;
  location.mapping = mapping;
  return location;
}

}  // namespace

Locator::Locator(const process::ProcessModel& model, const events::Description& recording,
                 uint64_t end_ns, const LoadOptions& options)
    : model_(model),
      recording_(recording),
      stale_names_(options.stale_names),
      places_(places_for(options)),
      finder_(places_, model, recording, end_ns),
      files_(model, recording, end_ns, options.symfs, kallsyms_for(options), options.symbol_cache) {
}

void Locator::open_ahead(std::span<const Preview> previews) {
  std::future<void> binaries = in_background([&] {
    for (const auto& [process, address, time_ns] : previews) {
      Validity unused;
      if (find_mapping(model_.kernel(), address, time_ns, unused) != nullptr)
        files_.kernel_symbols();
      const Mapping* mapping = find_mapping(*process, address, time_ns, unused);
      if (mapping != nullptr && !process::is_anonymous(*mapping)) files_.image_of(*mapping);
    }
  });
  for (const Preview& preview : previews) dumps_of(*preview.process);
  binaries.get();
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
      Location location = locate_user(process, address, time_ns, validity);
      location.dumps = &dumps_of(location.process != nullptr ? *location.process : process);
      return location;
  }
}

// Dumps come before mappings, because V8 and .NET map their heaps anew over code that lives on.
Location Locator::locate_user(const Process& process, uint64_t address, uint64_t time_ns,
                              Validity& validity) {
  const JitMatch jit = match_jit(process, address, time_ns, validity);
  if (jit.code.kind == Match::kLive) return in_jit(jit);

  const Mapping* mapping = find_mapping(process, address, time_ns, validity);
  Location location = mapping == nullptr ? nameless(Location::Kind::kElsewhere, Problem::kUnmapped)
                      : process::is_anonymous(*mapping)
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
    for (jit_code::TimedDump* dump : found.dumps) {
      const CodeMatch code = dump->code().find_at(address, time_ns, *narrowed);
      if (code.kind > best.code.kind) best = {code, owner, dump, best.otherwise};
      if (best.otherwise == Problem::kDumpMissing || best.otherwise == Problem::kNotInDump)
        continue;
      const Problem problem = why_not_in(*dump, time_ns, *narrowed);
      if (problem != Problem::kBeforeDump || best.otherwise == Problem::kNoDump) {
        best.otherwise = problem;
      }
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
  } else if (match.code.kind == Match::kUntrusted && !stale_names_) {
    location.problem = Problem::kDumpEnded;
  } else {
    location.residence = match.code.residence;
    if (match.code.kind == Match::kLate) location.doubt = Doubt::kLate;
    if (match.code.kind == Match::kTorn) location.doubt = Doubt::kTornDump;
  }
  return location;
}

Location Locator::in_file(const Mapping& mapping, uint64_t address) {
  using State = symbols::NativeImage::State;
  symbols::NativeImage& image = files_.image_of(mapping);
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
    if (is_new) {
      entry->second = find_perf_map(*owner, dumps_of(*owner).inner_pid, places_, recording_);
    }
    const std::optional<jit_code::PerfMap>& map = entry->second.found;
    if (!map) continue;
    Location location;
    location.kind = Location::Kind::kPerfMap;
    location.process = owner;
    location.perf_map = &*map;
    location.symbol = map->contents.symbols.find(address);
    if (map->contents.reused.find(address)) location.doubt = Doubt::kReusedInMap;
    if (location.symbol) return location;
  }
  return std::nullopt;
}

Location Locator::locate_kernel(uint64_t address, uint64_t time_ns, Validity& validity) {
  const Mapping* mapping = find_mapping(model_.kernel(), address, time_ns, validity);
  Location location = nameless(Location::Kind::kKernel, Problem::kNone, mapping);
  // Such as a BPF program: kallsyms would give what is there now.
  if (mapping == nullptr) return nameless(Location::Kind::kKernel, Problem::kUnmapped);
  location.symbol =
      files_.kernel_symbols().find(address, !mapping->path.starts_with(process::kKernelName));
  if (!location.symbol) {
    location.problem =
        files_.kernel_symbols().available() ? Problem::kNoSymbol : Problem::kNoKernelSymbols;
  }
  return location;
}

const ProcessDumps& Locator::dumps_of(const Process& process) {
  const auto [entry, is_new] = dumps_.try_emplace(process.index);
  if (is_new) entry->second = finder_.find_dumps(process);
  return entry->second;
}

}  // namespace jitagent::attribute
