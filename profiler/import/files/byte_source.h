#pragma once

#include <cstddef>
#include <exception>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace weft::readers {

/// How much to read or copy at a time: enough that the calls cost nothing beside the bytes.
inline constexpr std::size_t kReadBlockBytes = 128 << 10;

/// Bytes read once from start to end, so that a pipe serves as well as a file.
class ByteSource {
 public:
  ByteSource() = default;
  ByteSource(const ByteSource&) = delete;
  ByteSource& operator=(const ByteSource&) = delete;
  virtual ~ByteSource() = default;

  /// Fills `out` unless the bytes end first, and returns how many it wrote. Throws BadFile;
  /// BrokenStream only once all bytes before the damage are read.
  std::size_t read(std::span<char> out);
  /// Up to `bytes` of what read() will give next. Valid until the next call.
  std::string_view peek(std::size_t bytes);

 private:
  /// Returns 0 only at the end.
  virtual std::size_t read_some(std::span<char> out) = 0;
  std::size_t fill(std::span<char> out);

  std::string peeked_;
  std::exception_ptr broken_;
};

/// Told how many more bytes of the file, as it lies on disk, have been read.
using OnRead = std::function<void(std::size_t bytes)>;

/// The content of a file, decompressed if it is gzip or zstd.
std::unique_ptr<ByteSource> open_bytes(const std::filesystem::path& path, OnRead on_read = {});

}  // namespace weft::readers
