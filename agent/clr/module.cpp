#include "agent/clr/module.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstring>
#include <utility>

#include "agent/common/messages.h"

namespace jitagent::clr {
namespace {

constexpr off_t kMaxPdbSize = off_t{256} << 20;

std::string_view base_name(std::string_view path) {
  return path.substr(path.find_last_of("/\\") + 1);
}

class InputFile {
 public:
  // O_NONBLOCK, or a FIFO of that name would hang the host.
  explicit InputFile(const std::string& path)
      : fd_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)) {}
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile() {
    if (fd_ >= 0) close(fd_);
  }

  int fd() const { return fd_; }

 private:
  int fd_;
};

// Returns 0 or an errno. The file is copied, not mapped: a build that truncates it while the
// program runs would raise SIGBUS in a mapping.
int read_file(const std::string& path, std::vector<uint8_t>& bytes) {
  const InputFile file(path);
  struct stat status {};
  if (file.fd() < 0 || fstat(file.fd(), &status) != 0) return errno;
  if (!S_ISREG(status.st_mode)) return EINVAL;
  if (status.st_size > kMaxPdbSize) return EFBIG;
  bytes.resize(status.st_size);
  size_t filled = 0;
  while (filled < bytes.size()) {
    const ssize_t count = read(file.fd(), bytes.data() + filled, bytes.size() - filled);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) return errno;
    if (count > 0) filled += count;
  }
  bytes.resize(filled);
  return 0;
}

// With its final slash; empty if it cannot be told. The assemblies of a single-file application
// have no path, and their PDBs are published beside the executable.
std::string pdb_directory(const ModuleInfo& module) {
  std::string path = module.path;
  if ((module.flags & kModuleOnDisk) == 0 || !path.starts_with('/')) {
    path.resize(PATH_MAX);
    path.resize(std::max<ssize_t>(readlink("/proc/self/exe", path.data(), path.size()), 0));
  }
  return path.substr(0, path.rfind('/') + 1);
}

}  // namespace

Module::Module(const Runtime& runtime, ModuleId id, ModuleInfo info, bool verbose)
    : runtime_(runtime), id_(id), info_(std::move(info)), verbose_(verbose) {
  if (info_.base == nullptr || (info_.flags & kModuleDynamic) != 0) return;
  const bool flat = (info_.flags & kModuleFlatLayout) != 0;
  image_ = PeImage::parse(info_.base, flat ? PeImage::Layout::kFlat : PeImage::Layout::kMapped);
  if (image_) metadata_ = Metadata::parse(image_->metadata());
}

std::string_view Module::file_name() const {
  return base_name(info_.path);
}

// The runtime is asked only for what the image lacks: emitted code and hot-reload additions.
std::optional<TypeRecord> Module::type(Token token) const {
  auto record = metadata_ ? metadata_->type(token) : std::nullopt;
  return record ? std::move(record) : runtime_.import_type(id_, token);
}

std::optional<MethodRecord> Module::method(Token token) const {
  auto record = metadata_ ? metadata_->method(token) : std::nullopt;
  return record ? std::move(record) : runtime_.import_method(id_, token);
}

std::vector<std::string> Module::type_parameters(Token token) const {
  return metadata_ ? metadata_->type_parameters(token) : std::vector<std::string>{};
}

const PortablePdb* Module::pdb() {
  const std::lock_guard lock(pdb_mutex_);
  if (!std::exchange(pdb_sought_, true)) load_pdb();
  return pdb_ ? &*pdb_ : nullptr;
}

void Module::forbid_il_maps(Token method) {
  const std::lock_guard lock(forbidden_mutex_);
  forbidden_.insert(method);
}

bool Module::allows_il_maps(Token method) const {
  const std::lock_guard lock(forbidden_mutex_);
  return !forbidden_.contains(method);
}

void Module::load_pdb() {
  const std::optional<PdbReference> reference = image_ ? image_->portable_pdb() : std::nullopt;
  if (!reference) return;
  const std::string directory = pdb_directory(info_);
  if (directory.empty()) return;

  // The compiler's name for it, then the assembly's own, in case both were renamed.
  std::vector<std::string> paths = {directory + std::string(base_name(reference->path))};
  const std::string_view stem = file_name().substr(0, file_name().rfind('.'));
  if (auto path = fmt::format("{}{}.pdb", directory, stem); path != paths[0]) paths.push_back(path);

  for (const std::string& path : paths) {
    std::vector<uint8_t> bytes;
    const int error = read_file(path, bytes);
    if (error == ENOENT) continue;
    const std::optional<PortablePdb> pdb = PortablePdb::parse(bytes);
    if (error != 0) {
      explain_missing_lines(fmt::format("cannot read {}: {}", path, strerror(error)));
    } else if (!pdb) {
      explain_missing_lines(fmt::format("{} is damaged, or is not a portable PDB", path));
    } else if (!pdb->has_id(reference->id)) {
      explain_missing_lines(fmt::format("{} is from another build", path));
    } else {
      pdb_bytes_ = std::move(bytes);  // the view follows them
      pdb_ = pdb;
      return;
    }
  }
}

void Module::explain_missing_lines(std::string_view reason) const {
  if (verbose_) agent::say(fmt::format("no source lines for {}: {}", file_name(), reason));
}

std::shared_ptr<Module> Modules::find(ModuleId id) {
  {
    const std::lock_guard lock(mutex_);
    if (const auto known = modules_.find(id); known != modules_.end()) return known->second;
  }
  std::optional<ModuleInfo> info = runtime_.module(id);
  // Perhaps it is still loading: ask again next time, and until then assume it may be unloaded.
  if (!info)
    return std::make_shared<Module>(runtime_, id, ModuleInfo{{}, {}, kModuleCollectible}, false);

  auto module = std::make_shared<Module>(runtime_, id, std::move(*info), verbose_);
  const std::lock_guard lock(mutex_);
  return modules_.try_emplace(id, std::move(module)).first->second;
}

void Modules::forget(ModuleId id) {
  const std::lock_guard lock(mutex_);
  modules_.erase(id);
}

void Modules::note_loaded(ModuleId id) {
  if (saw_collectible_) return;
  const std::optional<ModuleInfo> info = runtime_.module(id);
  if (!info || (info->flags & kModuleCollectible) != 0) saw_collectible_ = true;
}

}  // namespace jitagent::clr
