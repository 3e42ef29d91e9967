#pragma once

#include <optional>
#include <vector>

/// How large a difference chance explains. Each answer is about a 95% bound.
namespace weft::analysis {

/// 0 of no values.
double median_of(std::vector<double> values);

/// For the difference of the two medians. A few stray values, such as a warm-up step, do not widen
/// it. Empty if neither side has two values.
std::optional<double> noise_of_medians(const std::vector<double>& before,
                                       const std::vector<double>& after);

/// For the mean of `values`. Empty with fewer than three.
std::optional<double> noise_of_mean(const std::vector<double>& values);

}  // namespace weft::analysis
