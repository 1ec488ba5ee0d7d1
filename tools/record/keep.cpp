#include "tools/record/keep.h"

#include <sys/stat.h>

#include <filesystem>
#include <map>
#include <set>

#include "tools/base/error.h"
#include "tools/base/output_file.h"
#include "tools/symbols/elf_file.h"
#include "tools/symbols/native_image.h"

namespace jitagent::record {
namespace {

// The files that a path can mean, the likeliest first.
std::vector<FileDescriptor> files_at(const std::string& path, const std::vector<Target>& targets) {
  std::vector<FileDescriptor> files;
  for (const Target& target : targets) {
    files.push_back(target.open_mapped(path));
    files.push_back(target.open_regular(path));
  }
  files.push_back(open_regular_file(path));
  std::erase_if(files, [](const FileDescriptor& file) { return !file; });
  return files;
}

bool has_build_id(const FileDescriptor& file, const std::string& build_id) {
  const auto elf = symbols::ElfFile::open(open_regular_file(proc_path(file)), "", {});
  return elf && (build_id.empty() || symbols::same_build_id(elf->build_id(), build_id));
}

void keep_binary(const std::string& root, const std::string& path, const std::string& build_id,
                 const std::vector<Target>& targets) {
  if (!path.starts_with('/') || contains(path, "/../")) return;
  for (const FileDescriptor& file : files_at(path, targets)) {
    if (!has_build_id(file, build_id)) continue;
    std::error_code reported_below;
    std::filesystem::create_directories(directory_name(root + path), reported_below);
    if (access((root + path).c_str(), F_OK) != 0) copy_to_new_file(file, root + path);
    return;
  }
}

void keep_kernel_symbols(const std::string& path) {
  OutputFile file(path);
  file.write(read_text_file("/proc/kallsyms").value_or(""));
  file.commit();
}

}  // namespace

void make_self_contained(const WorkDir& work, const profile::Profile& profile,
                         const std::vector<Target>& targets) {
  // Kernel addresses and another user's programs are not for everyone.
  chmod(work.path().c_str(), 0700);
  std::map<std::string, std::set<std::string>> build_ids_by_path;
  bool has_kernel = false;
  // A file that gave neither a name nor its id was missing, or was not the recorded one.
  std::set<const profile::Image*> named;
  for (const profile::Function& function : profile.functions) {
    if (function.name != profile::kNoSymbols) named.insert(&profile.images[function.image]);
  }
  for (const profile::Image& image : profile.images) {
    has_kernel |= image.kind == profile::ImageKind::kKernel;
    if (image.kind == profile::ImageKind::kNative) {
      if (image.build_id.empty() && !named.contains(&image)) continue;
      build_ids_by_path[image.path].insert(image.build_id);
    } else if (image.kind == profile::ImageKind::kJit && !contains(image.path, work.path() + "/")) {
      const FileDescriptor dump = open_regular_file(image.path);
      if (dump) copy_to_new_file(dump, work.place_for_dump(image.path));
    }
  }
  const std::string root = work.path() + "/files";
  mkdir(root.c_str(), 0700);
  for (const auto& [path, build_ids] : build_ids_by_path) {
    // Containers can have different files at one path. A copy of one would be taken for both.
    if (build_ids.size() > 1) continue;
    const std::string& build_id = *build_ids.begin();
    if (path == "[vdso]") copy_to_new_file(symbols::copy_own_vdso(), root + "/[vdso]");
    keep_binary(root, path, build_id, targets);
    if (build_id.empty()) continue;
    keep_binary(root, symbols::path_by_build_id("/usr/lib/debug", build_id) + ".debug", build_id,
                targets);
  }
  if (has_kernel) keep_kernel_symbols(work.path() + "/kallsyms");
}

}  // namespace jitagent::record
