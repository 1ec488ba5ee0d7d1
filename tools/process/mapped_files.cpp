#include "tools/process/mapped_files.h"

#include <fmt/core.h>

#include "tools/base/files.h"

namespace jitagent::process {
namespace {

std::string recorded_build_id(const events::Description& recording, std::string_view path) {
  const auto found = recording.build_id_by_path.find(path);
  return found == recording.build_id_by_path.end() ? "" : found->second;
}

// The kernel's mapping is named after a symbol, and carries that symbol's address as its offset.
symbols::KernelIdentity identify_kernel(const Process& kernel,
                                        const events::Description& recording) {
  symbols::KernelIdentity identity;
  identity.build_id = recorded_build_id(recording, kKernelName);
  identity.os_release = recording.os_release;
  identity.host = recording.host;
  for (const Mapping& mapping : kernel.mappings) {
    if (!mapping.path.starts_with(kKernelName)) continue;
    identity.reference_name = mapping.path.substr(kKernelName.size());
    identity.reference_addr = mapping.file_offset;
    if (!mapping.build_id.empty()) identity.build_id = mapping.build_id;
  }
  return identity;
}

}  // namespace

std::optional<int32_t> pid_of_injected_file(std::string_view path) {
  return pid_in_name(path, "jitted-", ".so");
}

MappedFiles::MappedFiles(const ProcessModel& model, const events::Description& recording,
                         uint64_t end_ns, std::string symfs, std::string kallsyms,
                         symbols::SymbolCache* cache)
    : recording_(recording),
      kallsyms_(std::move(kallsyms)),
      kernel_(identify_kernel(model.kernel(), recording)),
      search_{.symfs = std::move(symfs),
              .same_kernel = symbols::is_running_kernel(kernel_),
              .cache = cache} {
  if (recording.wall_clock && symbols::is_this_machine(kernel_)) {
    search_.ended_here_unix_ns = recording.wall_clock->to_unix_ns(end_ns);
  }
}

symbols::KernelSymbols& MappedFiles::kernel_symbols() {
  if (!kernel_symbols_) kernel_symbols_.emplace(kernel_, kallsyms_);
  return *kernel_symbols_;
}

std::vector<std::string> MappedFiles::passed_over_below_symfs() const {
  std::vector<std::string> paths;
  for (const auto& [key, image] : images_) {
    const std::string path = search_.symfs + image.path();
    if (!search_.symfs.empty() && image.state() == symbols::NativeImage::State::kDiffers &&
        open_regular_file(path)) {
      paths.push_back(path);
    }
  }
  return paths;
}

symbols::NativeImage& MappedFiles::image_of(const Mapping& mapping) {
  symbols::NativeImage*& image = image_by_mapping_[&mapping];
  if (image != nullptr) return *image;
  symbols::FileIdentity identity{std::string(path_of(mapping)), mapping.build_id, mapping.inode,
                                 mapping.pid};
  identity.build_id_from_path = identity.build_id.empty();
  if (identity.build_id_from_path) identity.build_id = recorded_build_id(recording_, mapping.path);
  // A 32-bit process has another vdso than ours, and than the one that perf saved.
  const bool low_vdso = mapping.path == "[vdso]" && mapping.runtime_addr <= UINT32_MAX;
  if (low_vdso && sizeof(void*) == sizeof(uint64_t)) identity = {"[vdso32]", "", 0, mapping.pid};
  symbols::SearchOptions search = search_;
  // perf inject writes its files after the recording.
  if (pid_of_injected_file(identity.path)) search.ended_here_unix_ns = 0;
  // perf's id is that of the file that it found at its end, which may even have the old inode.
  if (identity.build_id_from_path && recording_.wall_clock && search.ended_here_unix_ns != 0) {
    const events::ClockReference& clock = *recording_.wall_clock;
    const uint64_t mapped_unix_ns = clock.to_unix_ns(std::max(mapping.time_ns, clock.time_ns));
    identity.rewritten =
        symbols::was_written_between(identity.path, mapped_unix_ns, search.ended_here_unix_ns);
  }
  const std::string key = fmt::format("{} {} {} {}", identity.inode, identity.rewritten,
                                      identity.build_id, identity.path);
  image = &images_.try_emplace(key, std::move(identity), search).first->second;
  return *image;
}

}  // namespace jitagent::process
