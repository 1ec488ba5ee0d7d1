// The numbers of the perf.data format. They are spelled out here because the build machine's
// linux/perf_event.h may be older than the recording.
#pragma once

#include <cstdint>

namespace jitagent::perf_data {

inline constexpr uint64_t kMagic = 0x32454c4946524550;  // "PERFILE2" when little-endian
inline constexpr uint64_t kPipeHeaderSize = 16;
inline constexpr uint64_t kRecordHeaderSize = 8;

enum RecordType : uint32_t {
  kRecordMmap = 1,
  kRecordLost = 2,
  kRecordComm = 3,
  kRecordExit = 4,
  kRecordFork = 7,
  kRecordSample = 9,
  kRecordMmap2 = 10,
  kRecordLostSamples = 13,
  kRecordHeaderAttr = 64,
  kRecordTracingData = 66,
  kRecordBuildId = 67,
  kRecordAuxtrace = 71,
  kRecordEventUpdate = 78,
  kRecordTimeConv = 79,
  kRecordHeaderFeature = 80,
  kRecordCompressed = 81,
  kRecordCompressed2 = 83,
  kRecordTypeLimit = 256,  // far above any type in use
};

// A record's `misc` field. The upper bits mean something else in each record type.
enum Misc : uint16_t {
  kMiscCpuModeMask = 7,
  kMiscMmapData = 1 << 13,
  kMiscCommExec = 1 << 13,
  kMiscForkSynthesized = 1 << 13,
  kMiscMmapBuildId = 1 << 14,
  kMiscBuildIdSize = 1 << 15,
};

// An event's `sample_type`.
enum SampleField : uint64_t {
  kSampleIp = 1 << 0,
  kSampleTid = 1 << 1,
  kSampleTime = 1 << 2,
  kSampleAddr = 1 << 3,
  kSampleRead = 1 << 4,
  kSampleCallchain = 1 << 5,
  kSampleId = 1 << 6,
  kSampleCpu = 1 << 7,
  kSamplePeriod = 1 << 8,
  kSampleStreamId = 1 << 9,
  kSampleRaw = 1 << 10,
  kSampleBranchStack = 1 << 11,
  kSampleRegsUser = 1 << 12,
  kSampleStackUser = 1 << 13,
  kSampleIdentifier = 1 << 16,
};

// An event's `read_format`.
enum ReadField : uint64_t {
  kReadTimeEnabled = 1 << 0,
  kReadTimeRunning = 1 << 1,
  kReadId = 1 << 2,
  kReadGroup = 1 << 3,
  kReadLost = 1 << 4,
};

// An event's `branch_sample_type`.
enum BranchField : uint64_t {
  kBranchCallStack = 1 << 11,
  kBranchHwIndex = 1 << 17,
  kBranchCounters = 1 << 19,
};

enum Feature : uint8_t {
  kFeatureBuildId = 2,
  kFeatureHostname = 3,
  kFeatureOsRelease = 4,
  kFeatureArch = 6,
  kFeatureCmdline = 11,
  kFeatureEventDesc = 12,
  kFeatureStat = 19,
  kFeatureDirFormat = 24,
  kFeatureClockData = 29,
};

inline constexpr int32_t kClockMonotonic = 1;

}  // namespace jitagent::perf_data
