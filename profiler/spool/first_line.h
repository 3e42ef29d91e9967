#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <string>
#include <string_view>

namespace weft::spool {

/// Of one of the kernel's small files. Empty if it cannot be read.
inline std::string first_line(const char* path) {
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return {};
  std::array<char, 128> buffer{};
  const ssize_t count = read(file, buffer.data(), buffer.size());
  close(file);
  const std::string_view text(buffer.data(), count > 0 ? static_cast<std::size_t>(count) : 0);
  return std::string(text.substr(0, text.find('\n')));
}

}  // namespace weft::spool
