// A buffered destination for bytes: a file, or an encoder in front of another sink.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

namespace jitagent {

class Sink {
 public:
  Sink() = default;
  Sink(const Sink&) = delete;
  Sink& operator=(const Sink&) = delete;
  virtual ~Sink() = default;

  void put(char character) {
    buffer_.push_back(character);
    if (buffer_.size() >= kBufferSize) flush();
  }
  void write(std::string_view bytes) {
    buffer_.append(bytes);
    if (buffer_.size() >= kBufferSize) flush();
  }
  template <typename... Args>
  void print(fmt::format_string<Args...> format, Args&&... args) {
    write(fmt::format(format, std::forward<Args>(args)...));
  }

  // Hands over what is buffered, for instance before a warning that should come after it.
  void flush() {
    consume(buffer_);
    flushed_ += buffer_.size();
    buffer_.clear();
  }

  size_t bytes_written() const { return flushed_ + buffer_.size(); }

 private:
  static constexpr size_t kBufferSize = size_t{64} * 1024;

  virtual void consume(std::string_view bytes) = 0;

  std::string buffer_;
  size_t flushed_ = 0;
};

class StringSink : public Sink {
 public:
  std::string take() {
    flush();
    return std::move(text_);
  }

 private:
  void consume(std::string_view bytes) override { text_ += bytes; }

  std::string text_;
};

}  // namespace jitagent
