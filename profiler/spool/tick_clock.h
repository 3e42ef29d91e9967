#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <ctime>
#include <string>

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

/// Of this process: "pid" or "time". 0 if the kernel has no such kind.
inline std::uint64_t namespace_id(const std::string& kind) {
  struct stat found {};
  return stat(("/proc/self/ns/" + kind).c_str(), &found) == 0 ? found.st_ino : 0;
}

inline std::int64_t read_clock_ns(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

/// The quickest steady clock: the CPU's time-stamp counter where the kernel keeps its own time by
/// it, which vouches that it is steady and equal on all cores; otherwise CLOCK_MONOTONIC.
class TickClock {
 public:
  std::uint64_t now() const {
#if defined(__x86_64__)
    if (uses_counter_) return __builtin_ia32_rdtsc();
#endif
    return static_cast<std::uint64_t>(read_clock_ns(CLOCK_MONOTONIC));
  }

  bool uses_counter() const { return uses_counter_; }

 private:
  bool uses_counter_ =
      first_line("/sys/devices/system/clocksource/clocksource0/current_clocksource") == "tsc";
};

}  // namespace weft::spool
