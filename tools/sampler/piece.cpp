#include "tools/sampler/piece.h"

#include <fcntl.h>
#include <sys/utsname.h>

#include <cerrno>
#include <ctime>
#include <map>

#include "tools/base/error.h"
#include "tools/sampler/record_bytes.h"

namespace jitagent::sampler {
namespace {

constexpr uint64_t kFileMagic = 0x32454c4946524550;  // "PERFILE2"
constexpr uint64_t kHeaderSize = 104;
constexpr uint64_t kRoomForLargerHeader = 256;
constexpr uint32_t kAttributesSize = PERF_ATTR_SIZE_VER5;

struct FileSection {
  uint64_t offset = 0;
  uint64_t size = 0;
};

enum FeatureBit : uint8_t {
  kHostName = 3,
  kOsRelease = 4,
  kArchitecture = 6,
  kCpuCount = 7,
  kCommandLine = 11,
  kEventNames = 12,
  kWallClock = 29,
};

uint64_t time_on(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return now.tv_sec * uint64_t{1'000'000'000} + now.tv_nsec;
}

void append_attributes(std::string& bytes, const NamedEvent& event) {
  bytes.append(reinterpret_cast<const char*>(&event.attributes), kAttributesSize);
}

void append_counted(std::string& bytes, std::string_view text) {
  std::string padded;
  append_padded(padded, text);
  append(bytes, static_cast<uint32_t>(padded.size()));
  bytes += padded;
}

std::map<FeatureBit, std::string> features_of(const std::vector<NamedEvent>& events,
                                              const Strings& command_line) {
  std::map<FeatureBit, std::string> features;
  utsname system{};
  uname(&system);
  append_counted(features[kHostName], system.nodename);
  append_counted(features[kOsRelease], system.release);
  append_counted(features[kArchitecture], system.machine);
  append(features[kCpuCount], static_cast<uint32_t>(sysconf(_SC_NPROCESSORS_CONF)),
         static_cast<uint32_t>(sysconf(_SC_NPROCESSORS_ONLN)));
  append(features[kCommandLine], static_cast<uint32_t>(command_line.size()));
  for (const std::string& word : command_line) append_counted(features[kCommandLine], word);

  std::string& names = features[kEventNames];
  append(names, static_cast<uint32_t>(events.size()), kAttributesSize);
  for (uint64_t id = kFirstEventId; const NamedEvent& event : events) {
    append_attributes(names, event);
    append(names, uint32_t{1});  // how many ids
    append_counted(names, event.name);
    append(names, id++);
  }
  const uint32_t version = 1;
  append(features[kWallClock], version, uint32_t{CLOCK_MONOTONIC}, time_on(CLOCK_REALTIME),
         monotonic_ns());
  return features;
}

}  // namespace

uint64_t monotonic_ns() {
  return time_on(CLOCK_MONOTONIC);
}

// Stack copies hold the program's data, so the file is private.
Piece::Piece(std::string path, std::vector<NamedEvent> events, Strings command_line)
    : path_(std::move(path)),
      events_(std::move(events)),
      command_line_(std::move(command_line)),
      file_(open(path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600)) {
  if (!file_) throw Error::from_errno(errno, "cannot create " + path_);
  write_header(0, 0);
  data_end_ = data_offset_;
}

void Piece::write(std::string_view records) {
  write_at(data_end_, records);
  data_end_ += records.size();
}

void Piece::finish() {
  // First a valid file without features, in case the disk is full.
  if (ftruncate(file_.get(), static_cast<off_t>(data_end_)) != 0) {
    throw Error::from_errno(errno, "cannot write " + path_);
  }
  write_header(data_end_ - data_offset_, 0);

  const auto features = features_of(events_, command_line_);
  const uint64_t contents_offset = data_end_ + features.size() * sizeof(FileSection);
  uint64_t bits = 0;
  std::string table;
  std::string contents;
  for (const auto& [bit, bytes] : features) {
    bits |= uint64_t{1} << bit;
    append(table, FileSection{contents_offset + contents.size(), bytes.size()});
    contents += bytes;
  }
  write_at(data_end_, table + contents);
  write_header(data_end_ - data_offset_, bits);
}

// The header, then each event's id, then each event's attributes with the place of its id.
void Piece::write_header(uint64_t data_size, uint64_t features) {
  std::string ids;
  std::string attributes;
  for (uint64_t id = kFirstEventId; const NamedEvent& event : events_) {
    append_attributes(attributes, event);
    append(attributes, FileSection{kHeaderSize + ids.size(), sizeof id});
    append(ids, id++);
  }
  // perf 5.10's inject writes its own, larger header, but leaves the data at this offset.
  data_offset_ = kHeaderSize + ids.size() + attributes.size() + kRoomForLargerHeader;
  std::string header;
  append(header, kFileMagic, kHeaderSize, uint64_t{kAttributesSize + sizeof(FileSection)},
         FileSection{kHeaderSize + ids.size(), attributes.size()},
         FileSection{data_offset_, data_size}, FileSection{}, features);
  header.resize(kHeaderSize);
  write_at(0, header + ids + attributes + std::string(kRoomForLargerHeader, '\0'));
}

void Piece::write_at(uint64_t file_offset, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count =
        pwrite(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(file_offset));
    if (count < 0) {
      const int error_number = errno;
      throw Error::from_errno(error_number, "cannot write " + path_,
                              error_number == EFBIG
                                  ? "Raise ulimit -f, or take fewer samples with -F."
                                  : "Set JITDUMPDIR to a directory with more free space, or take "
                                    "fewer samples with -F.");
    }
    bytes.remove_prefix(count);
    file_offset += count;
  }
}

}  // namespace jitagent::sampler
