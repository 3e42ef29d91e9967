#pragma once

#include <cmath>
#include <cstdint>
#include <map>

namespace weft::replay {

/// Times in bins 1% wide, so that their memory does not grow with their number.
class Latencies {
 public:
  static std::int32_t bin_of(std::int64_t ns) {
    return static_cast<std::int32_t>(std::lround(kBinsPerE * std::log1p(static_cast<double>(ns))));
  }

  void add(std::int32_t bin, std::int64_t count = 1) {
    counts_[bin] += count;
    total_ += count;
  }

  bool empty() const { return total_ == 0; }

  /// The least time that `percent` of them do not exceed. 0 if there are none.
  double percentile_us(int percent) const {
    std::int64_t seen = 0;
    for (const auto& [bin, count] : counts_) {
      seen += count;
      if (seen * 100 >= total_ * percent) return std::expm1(bin / kBinsPerE) / 1e3;
    }
    return 0;
  }

 private:
  static constexpr double kBinsPerE = 100;

  std::map<std::int32_t, std::int64_t> counts_;
  std::int64_t total_ = 0;
};

}  // namespace weft::replay
