// Sinks that encode what they are given, and pass it on. Each needs finish() after the last write.
#pragma once

#include <cstdint>
#include <deque>
#include <future>
#include <string>

#include "tools/base/sink.h"

namespace jitagent::exporter {

// One gzip member, whose blocks are compressed on other threads while the caller writes on. The
// bytes do not depend on the number of threads.
class GzipSink : public Sink {
 public:
  explicit GzipSink(Sink& out);
  void finish();

 private:
  struct Packed {
    std::string bytes;
    uint64_t crc;
    size_t unpacked_size;
  };

  void consume(std::string_view bytes) override;
  void start_block(bool last);
  void write_oldest_block();

  Sink& out_;
  std::string block_;
  std::deque<std::future<Packed>> running_;
  uint32_t crc_ = 0;
};

class Base64Sink : public Sink {
 public:
  explicit Base64Sink(Sink& out) : out_(out) {}
  void finish();

 private:
  void consume(std::string_view bytes) override;

  Sink& out_;
  std::string held_;  // less than a group of three bytes
  size_t padding_ = 0;
};

}  // namespace jitagent::exporter
