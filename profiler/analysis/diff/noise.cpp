#include "profiler/analysis/diff/noise.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace weft::analysis {
namespace {

/// Student's t, two-sided at 95%.
double student_bound(std::size_t freedom) {
  constexpr std::array kFew = {12.71, 4.30, 3.18, 2.78, 2.57, 2.45};
  return freedom <= kFew.size() ? kFew[freedom - 1] : 1.96 + 2.8 / static_cast<double>(freedom);
}

double standard_deviation(const std::vector<double>& values) {
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return std::sqrt(squares / (count - 1));
}

/// A standard deviation from the median distance to the median, where there are enough values.
double robust_deviation(std::vector<double> values) {
  if (values.size() < 4) return standard_deviation(values);
  const double middle = median_of(values);
  for (double& value : values) value = std::abs(value - middle);
  const auto count = static_cast<double>(values.size());
  constexpr double kNormalScale = 1.4826;
  return kNormalScale * median_of(values) * count / (count - 1);  // Few values understate it.
}

}  // namespace

double median_of(std::vector<double> values) {
  if (values.empty()) return 0;
  std::sort(values.begin(), values.end());
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

std::optional<double> noise_of_medians(const std::vector<double>& before,
                                       const std::vector<double>& after) {
  if (before.empty() || after.empty() || before.size() + after.size() < 3) return std::nullopt;
  // A lone value is taken to vary as the other side's do.
  const auto variance_of_median = [](const std::vector<double>& own,
                                     const std::vector<double>& other) {
    constexpr double kMedianOverMean = 1.2533;
    const double deviation = kMedianOverMean * robust_deviation(own.size() > 1 ? own : other);
    return deviation * deviation / static_cast<double>(own.size());
  };
  return student_bound(before.size() + after.size() - 2) *
         std::sqrt(variance_of_median(before, after) + variance_of_median(after, before));
}

std::optional<double> noise_of_mean(const std::vector<double>& values) {
  if (values.size() < 3) return std::nullopt;
  return student_bound(values.size() - 1) * standard_deviation(values) /
         std::sqrt(static_cast<double>(values.size()));
}

}  // namespace weft::analysis
