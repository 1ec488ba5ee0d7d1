#include "tools/export/source_path.h"

#include <fmt/core.h>
#include <fts.h>
#include <sys/stat.h>
#include <unistd.h>
#include <unzip.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <limits>
#include <memory>
#include <string_view>
#include <unordered_map>

#include "tools/base/error.h"
#include "tools/base/input_file.h"
#include "tools/base/text.h"

namespace jitagent::exporter {
namespace {

constexpr const char* kCure = "Give --source-path a directory, a jar or a zip file.";

// A directory or an archive. Only files that it lists are ever read, so a name from the profiled
// program cannot lead outside it.
class Root {
 public:
  virtual ~Root() = default;
  // Paths relative to the root.
  virtual std::vector<std::string> list() = 0;
  // `index` is into the list. Throws an Error.
  virtual std::optional<std::string> read(size_t index, const std::string& path) = 0;
};

class Directory : public Root {
 public:
  explicit Directory(const std::string& path) : path_(path.ends_with('/') ? path : path + '/') {}

  std::vector<std::string> list() override {
    char* const start[] = {path_.data(), nullptr};
    const std::unique_ptr<FTS, int (*)(FTS*)> walk(
        fts_open(start, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, nullptr), fts_close);
    if (!walk) throw Error::from_errno(errno, "cannot read " + path_, kCure);
    std::vector<std::string> paths;
    while (FTSENT* entry = fts_read(walk.get())) {
      if (entry->fts_level > 0 && entry->fts_info == FTS_D && entry->fts_name[0] == '.') {
        fts_set(walk.get(), entry, FTS_SKIP);
      } else if (entry->fts_info == FTS_F || entry->fts_info == FTS_SL) {
        paths.emplace_back(entry->fts_path + path_.size());
      }
    }
    return paths;
  }

  std::optional<std::string> read(size_t /*index*/, const std::string& path) override {
    const InputFile file = InputFile::open_regular(path_ + path);
    if (file.bytes().size() > kMaxSourceSize) return std::nullopt;
    return std::string(as_text(file.bytes()));
  }

 private:
  std::string path_;
};

class Archive : public Root {
 public:
  explicit Archive(const std::string& path) : path_(path), zip_(unzOpen64(path.c_str()), unzClose) {
    if (!zip_) throw Error(path + " is not a zip archive", kCure);
  }

  std::vector<std::string> list() override {
    std::vector<std::string> paths;
    for (int status = unzGoToFirstFile(zip()); status == UNZ_OK; status = unzGoToNextFile(zip())) {
      char path[PATH_MAX + 1];
      path[0] = path[PATH_MAX] = '\0';
      unzGetCurrentFileInfo64(zip(), nullptr, path, PATH_MAX, nullptr, 0, nullptr, 0);
      unzGetFilePos64(zip(), &positions_.emplace_back());
      paths.emplace_back(path);
    }
    return paths;
  }

  std::optional<std::string> read(size_t index, const std::string& path) override {
    unz_file_info64 info{};
    if (unzGoToFilePos64(zip(), &positions_[index]) == UNZ_OK &&
        unzGetCurrentFileInfo64(zip(), &info, nullptr, 0, nullptr, 0, nullptr, 0) == UNZ_OK &&
        unzOpenCurrentFile(zip()) == UNZ_OK) {
      if (info.uncompressed_size > kMaxSourceSize) return std::nullopt;
      std::string text(info.uncompressed_size, '\0');
      const int size = unzReadCurrentFile(zip(), text.data(), text.size());
      // Closing verifies the checksum.
      if (unzCloseCurrentFile(zip()) == UNZ_OK && size == static_cast<int>(text.size()))
        return text;
    }
    throw Error(fmt::format("{} in {} is damaged or encrypted", path, path_));
  }

 private:
  unzFile zip() const { return zip_.get(); }

  std::string path_;
  std::unique_ptr<std::remove_pointer_t<unzFile>, int (*)(unzFile)> zip_;
  std::vector<unz64_file_pos> positions_;
};

std::unique_ptr<Root> open_root(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || access(path.c_str(), R_OK) != 0) {
    throw Error::from_errno(errno, "cannot read " + path, kCure);
  }
  if (S_ISDIR(status.st_mode)) return std::make_unique<Directory>(path);
  if (!S_ISREG(status.st_mode)) throw Error(path + " is neither a file nor a directory", kCure);
  return std::make_unique<Archive>(path);
}

bool ends_with_path(std::string_view path, std::string_view tail) {
  return path.ends_with(tail) &&
         (path.size() == tail.size() || path[path.size() - tail.size() - 1] == '/');
}

// Larger is closer: first how much of the recorded path is matched, then how few levels are added.
using Fit = std::pair<size_t, ptrdiff_t>;

std::optional<Fit> fit(std::string_view listed, std::string_view recorded) {
  // A relative path is a package: the Node.java of another package is another file.
  if (recorded.starts_with('/') && ends_with_path(recorded, listed)) return Fit(listed.size(), 0);
  if (!ends_with_path(listed, recorded)) return std::nullopt;
  return Fit(recorded.size(), -std::count(listed.begin(), listed.end() - recorded.size(), '/'));
}

class Listing {
 public:
  explicit Listing(std::vector<std::string> paths) : paths_(std::move(paths)) {
    for (size_t index = 0; index < paths_.size(); ++index) {
      by_base_name_.emplace(base_name(paths_[index]), index);
    }
  }

  const std::string& path(size_t index) const { return paths_[index]; }

  std::optional<size_t> closest(std::string_view recorded) const {
    Fit best_fit{0, std::numeric_limits<Fit::second_type>::min()};
    std::optional<size_t> best;
    for (auto [it, end] = by_base_name_.equal_range(base_name(recorded)); it != end; ++it) {
      const std::optional<Fit> this_fit = fit(paths_[it->second], recorded);
      if (!this_fit || *this_fit < best_fit) continue;
      best = *this_fit == best_fit ? std::nullopt : std::optional(it->second);
      best_fit = *this_fit;
    }
    return best;
  }

 private:
  std::vector<std::string> paths_;
  std::unordered_multimap<std::string_view, size_t> by_base_name_;
};

}  // namespace

void check_source_root(const std::string& root) {
  open_root(root);
}

std::vector<std::optional<std::string>> find_sources(const std::vector<std::string>& roots,
                                                     const std::vector<std::string>& files) {
  std::vector<std::optional<std::string>> texts(files.size());
  for (const std::string& root_path : roots) {
    const std::unique_ptr<Root> root = open_root(root_path);
    const Listing listing(root->list());
    for (size_t file = 0; file < files.size(); ++file) {
      const std::optional<size_t> found = texts[file] ? std::nullopt : listing.closest(files[file]);
      if (!found) continue;
      try {
        texts[file] = root->read(*found, listing.path(*found));
      } catch (const Error& error) {
        print_warning(error.what(), "The profile is written without this source.");
      }
    }
  }
  return texts;
}

}  // namespace jitagent::exporter
