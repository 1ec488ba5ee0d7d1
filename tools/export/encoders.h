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
  void consume(std::string_view bytes) override;
  void start_block(bool last);
  void write_oldest_block();

  Sink& out_;
  std::string block_;
  std::deque<std::future<std::string>> running_;
  uint32_t crc_ = 0;
};

class Base64Sink : public Sink {
 public:
  explicit Base64Sink(Sink& out) : out_(out) {}
  void finish();

 private:
  void consume(std::string_view bytes) override;

  Sink& out_;
  uint32_t bits_ = 0;
  unsigned bit_count_ = 0;
};

}  // namespace jitagent::exporter
