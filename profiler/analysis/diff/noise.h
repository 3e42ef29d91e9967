#pragma once

#include <optional>
#include <vector>

/// How large a difference chance explains. Each answer is about a 95% bound.
namespace weft::analysis {

/// 0 of no values.
double median_of(std::vector<double> values);

double mean_of(const std::vector<double>& values);
/// The least value that 95% of them do not exceed.
double p95_of(std::vector<double> values);

/// For the difference of the two means. Empty if neither side has two values.
std::optional<double> noise_of_means(const std::vector<double>& before,
                                     const std::vector<double>& after);

/// For their median, from the quartiles, as the notch of a box plot. 0 of one value.
double noise_of_median(std::vector<double> values);

/// For the mean of `values`. Empty with fewer than three.
std::optional<double> noise_of_mean(const std::vector<double>& values);

}  // namespace weft::analysis
