#pragma once

#include <string>
#include <vector>

#include "profiler/analysis/intervals.h"
#include "profiler/analysis/ranks/rank_view.h"
#include "storage/model/run.h"

namespace weft::timeline {

/// A value over time, such as memory or power. Each sample holds until the next.
class Counter {
 public:
  struct Sample {
    std::int64_t time_ns = 0;
    double value = 0;
    model::EventId event = 0;
  };

  /// `samples` must not be empty.
  Counter(std::string name, bool is_bytes, std::vector<Sample> samples);

  const std::string& name() const { return name_; }
  const std::vector<Sample>& samples() const { return samples_; }
  /// The largest value during `time`. Empty before the first sample.
  std::optional<double> peak(analysis::Interval time) const;
  /// Where a value lies between the lowest one or 0, and the largest.
  float share_of(double value) const;
  std::string describe(double value) const;

 private:
  std::string name_;
  bool is_bytes_;
  std::vector<Sample> samples_;
  std::vector<double> block_peaks_;
  double least_ = 0;
  double most_ = 0;
};

/// One for each number in the args of counter events, and for each device in PyTorch's "[memory]".
std::vector<Counter> find_counters(const analysis::RankView& view);

}  // namespace weft::timeline
