#pragma once

#include <array>
#include <optional>
#include <span>

#include "profiler/bench/settings.h"
#include "profiler/job/backends.h"
#include "storage/model/json_writer.h"
#include "weft/fused.h"

namespace weft::bench {

struct FormResult {
  double time_us = 0;
  double noise_us = 0;     ///< Of a fused op: how far off that median may be.
  std::int64_t wrong = 0;  ///< Elements, summed over the ranks.
};

/// The figures of one point.
struct Result {
  Point point;
  std::array<FormResult, kFormCount> forms{};
  FusedReport choice;  ///< Of the library, for a fused op.

  FormResult& of(Form form) { return forms.at(static_cast<std::size_t>(form)); }
  const FormResult& of(Form form) const { return forms.at(static_cast<std::size_t>(form)); }

  /// In all forms.
  std::int64_t wrong() const;
  double algbw_gbps(Form form) const;
  double busbw_gbps(Form form, const Settings& settings) const;
  /// The share of the unfused form's communication that fusing hid. Empty where there was too
  /// little of it, or the rounds vary too much, to tell.
  std::optional<double> overlap_efficiency() const;
};

std::int64_t total_wrong(std::span<const Result> results);

/// Over all points, out of place and in place.
double mean_busbw_gbps(std::span<const Result> results, const Settings& settings);

/// Of a fused op's sweep: the least M from which on the pipeline beat the unfused form by 3% or
/// more in every row. Empty if it did not at the largest M.
std::optional<std::int64_t> fusing_pays_from(std::span<const Result> results);

/// The fields of one result, into an open object.
void write_result_fields(model::JsonWriter& json, const Result& result, const Settings& settings,
                         const job::BackendInUse& backend);

/// The field `results`, and for a fused op `fusing_pays_from_m`.
void write_results(model::JsonWriter& json, std::span<const Result> results,
                   const Settings& settings, const job::BackendInUse& backend);

}  // namespace weft::bench
