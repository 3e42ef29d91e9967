#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "profiler/analysis/diff/summary.h"

/// What changed between two runs. diff.cpp has the method.
namespace weft::analysis {

enum class Metric : std::uint8_t { kStepTime, kSpan, kExposedComm, kComm, kCompute, kBenchTime };

/// As in --metric and JSON: "step_time".
const char* metric_name(Metric metric);
/// For people: "step time".
const char* metric_text(Metric metric);
/// Throws Error(kInvalidArgument).
Metric parse_metric(std::string_view name);

enum class Outcome : std::uint8_t { kFaster, kSlower, kSame, kIncomparable };

/// "faster", "slower", "same" or "incomparable".
const char* outcome_name(Outcome outcome);

struct Change {
  double before_ns = 0;
  double after_ns = 0;

  double delta_ns() const { return after_ns - before_ns; }
  /// Empty for a rise from nothing.
  std::optional<double> pct() const;
};

struct FigureChange {
  Metric metric = Metric::kStepTime;
  Change change;
  std::optional<double> noise_ns;  ///< What chance explains. Empty with too few samples.
  double least_ns = 0;             ///< A difference up to this is no change.

  /// Never kIncomparable.
  Outcome outcome() const;
};

/// A kernel or a collective. One that a run lacks has no calls there.
struct UsageChange {
  std::string name;                   ///< As in the trace; a collective's op.
  std::optional<std::int64_t> bytes;  ///< Empty if unknown, or if sizes cannot be matched.
  Usage before;
  Usage after;

  Change total() const { return {before.total_ns, after.total_ns}; }
  Change exposed() const { return {before.exposed_ns, after.exposed_ns}; }
};

struct PointChange {
  SweepPoint before;
  SweepPoint after;

  Change time() const { return {before.time_us * 1e3, after.time_us * 1e3}; }
};

/// How the compared steps of one run are spread.
struct StepSpread {
  std::int64_t count = 0;
  double median_ns = 0;
  double p95_ns = 0;
  std::vector<Sample> outliers;  ///< Far slower than the usual step, in order.
};

/// A way in which two runs differ, other than in speed.
struct Mismatch {
  model::WarningCode code;  ///< `weft explain` describes each.
  std::string message;      ///< May quote a trace.
  bool forbids_verdict = false;
};

std::vector<Mismatch> find_mismatches(const RunSummary& before, const RunSummary& after);

struct Diff {
  Outcome verdict = Outcome::kIncomparable;
  Metric metric = Metric::kStepTime;
  std::optional<FigureChange> headline;  ///< The metric's. Empty if a run has no such figure.
  bool is_per_step = false;              ///< Otherwise figures and usage are of the whole traces.
  std::size_t warm_up_steps = 0;         ///< Left out at the start of both runs.
  std::array<StepSpread, 2> spreads{};   ///< Before and after, if is_per_step.
  std::vector<FigureChange> figures;
  std::vector<UsageChange> collectives;  ///< Those that changed, the largest change first.
  std::vector<UsageChange> kernels;
  std::vector<UsageChange> host_ranges;
  std::vector<PointChange> points;  ///< Those that both sweeps have, under Metric::kBenchTime.
  std::vector<Mismatch> mismatches;

  std::vector<model::Warning> warnings() const;  ///< The mismatches.
};

struct DiffOptions {
  std::optional<Metric> metric;  ///< If empty, the best that both runs have.
  bool is_narrowed = false;      ///< A part was chosen, which a sweep's times know nothing of.
  bool anyway = false;           ///< Give a verdict despite mismatches.
};

/// Throws Error(kInvalidArgument) if a run lacks the metric that was asked for.
Diff compare_runs(const RunSummary& before, const RunSummary& after,
                  const DiffOptions& options = {});

/// Whether the metric rose by more than `limit_pct`, noise or not. Throws Error(kInvalidArgument)
/// rather than pass runs that it cannot vouch for: incomparable ones, and those with no steps
/// unless `options` names a metric.
bool exceeds_limit(const Diff& diff, const DiffOptions& options, double limit_pct);

}  // namespace weft::analysis
