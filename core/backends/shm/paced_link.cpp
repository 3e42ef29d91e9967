#include "core/backends/shm/paced_link.h"

#include <algorithm>
#include <thread>

namespace weft::core::shm {
namespace {

std::int64_t now_ns() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace

std::int64_t PacedLink::book(int sender, std::size_t bytes) const {
  constexpr double kLongestNs = 1e17;  // So that the end still fits 64 bits.
  const auto duration_ns = static_cast<std::int64_t>(
      std::min(static_cast<double>(bytes) / bytes_per_s_ * 1e9, kLongestNs));
  auto& free_ns = team_.layout().member(sender).link_free_ns;
  std::int64_t seen = free_ns.load();
  while (true) {
    const std::int64_t end_ns = std::max(seen, now_ns()) + duration_ns;
    if (free_ns.compare_exchange_weak(seen, end_ns)) return end_ns;
  }
}

void PacedLink::sleep_until(const CallInfo& call, std::int64_t monotonic_ns) const {
  constexpr std::int64_t kLongestSleepNs = 50'000'000;  // How late a failure is noticed.
  for (std::int64_t left = monotonic_ns - now_ns(); left > 0; left = monotonic_ns - now_ns()) {
    team_.check_health(call);
    if (left > kLongestSleepNs) team_.check_for_deaths(call);
    std::this_thread::sleep_for(std::chrono::nanoseconds(std::min(left, kLongestSleepNs)));
  }
}

}  // namespace weft::core::shm
