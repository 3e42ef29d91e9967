#pragma once

#include <cstdio>
#include <memory>
#include <string_view>

namespace weft::cli {

/// Standard output that does not wait for its reader, for use while the store is locked. What the
/// reader is not ready for goes to a temporary file.
class BufferedOutput {
 public:
  void write(std::string_view text);
  /// Waits until the reader has it all.
  void finish() { send(-1); }

 private:
  void send(int timeout_ms);

  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
  off_t sent_ = 0;
  off_t size_ = 0;
};

}  // namespace weft::cli
