#include "profiler/analysis/diff/noise.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace weft::analysis {
namespace {

/// With fewer, Student's t is 12.7, and the bound says nothing.
constexpr std::size_t kFewestValues = 3;

/// Student's t, two-sided at 95%: from a table, then the normal bound plus a term that stays within
/// 0.02 of it.
double student_bound(std::size_t freedom) {
  constexpr std::array kFew = {12.71, 4.30, 3.18, 2.78, 2.57, 2.45};
  return freedom <= kFew.size() ? kFew[freedom - 1] : 1.96 + 2.8 / static_cast<double>(freedom);
}

double standard_deviation(const std::vector<double>& values) {
  const auto count = static_cast<double>(values.size());
  const double mean = mean_of(values);
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return std::sqrt(squares / (count - 1));
}

}  // namespace

double median_of(std::vector<double> values) {
  if (values.empty()) return 0;
  std::sort(values.begin(), values.end());
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

double mean_of(const std::vector<double>& values) {
  if (values.empty()) return 0;
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double p95_of(std::vector<double> values) {
  if (values.empty()) return 0;
  std::sort(values.begin(), values.end());
  return values[(values.size() * 95 + 99) / 100 - 1];
}

std::optional<double> noise_of_means(const std::vector<double>& before,
                                     const std::vector<double>& after) {
  // The question is whether `after` could have come from the same job as `before`. So slow steps
  // that are new in `after` are a change, and do not widen the noise.
  const std::vector<double>& spread = before.size() > 1 ? before : after;
  if (before.empty() || after.empty() || spread.size() < 2) return std::nullopt;
  return student_bound(spread.size() - 1) * standard_deviation(spread) *
         std::sqrt(1 / static_cast<double>(before.size()) + 1 / static_cast<double>(after.size()));
}

double noise_of_median(std::vector<double> values) {
  if (values.empty()) return 0;
  constexpr double kNotch = 1.57;  // The usual factor of a box plot's notch.
  std::sort(values.begin(), values.end());
  const std::size_t quarter = values.size() / 4;
  return kNotch * (values[values.size() - 1 - quarter] - values[quarter]) /
         std::sqrt(static_cast<double>(values.size()));
}

std::optional<double> noise_of_mean(const std::vector<double>& values) {
  if (values.size() < kFewestValues) return std::nullopt;
  return student_bound(values.size() - 1) * standard_deviation(values) /
         std::sqrt(static_cast<double>(values.size()));
}

}  // namespace weft::analysis
