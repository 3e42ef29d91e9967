// Steps are compared on the rank where they are longest, so a stall that ranks see in different
// steps counts once. Cut steps and warm-up are left out of both runs. A metric has changed only if
// it moved by more than its noise (noise.cpp) and by more than a least share. Sweeps are compared
// by the geometric mean over the points that both have. mismatches.cpp finds what forbids a
// verdict.

#include "profiler/analysis/diff/diff.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>

#include "profiler/analysis/diff/noise.h"
#include "storage/model/text.h"
#include "weft/error.h"

namespace weft::analysis {
namespace {

/// Runs drift by more than their own steps show.
constexpr double kLeastChange = 0.02;
/// The same, where nothing was measured twice.
constexpr double kLeastUnrepeatedChange = 0.05;
/// An op with more sizes is one row: its sizes follow the data, and would never match.
constexpr int kMostSizes = 8;
/// With fewer later steps, nothing shows that a slow first one is not the usual.
constexpr std::size_t kStepsAfterWarmUp = 3;

/// The bound from paired steps is a second chance to see a change, so it is made stricter.
constexpr double kPairedNoiseFactor = 2;
/// If a step grows by less than this share of its extra work, waiting absorbed most of that work.
constexpr double kLeastGrowthUnderLoad = 0.5;
/// Times are shown in whole nanoseconds, so a smaller change would read as none.
constexpr double kLeastListedChangeNs = 1;

struct MetricSpec {
  const char* name;
  const char* text;
  double Sample::*value;
};

constexpr std::array<MetricSpec, 6> kMetricSpecs = {
    {{"step_time", "step time", &Sample::time_ns},
     {"span", "span", &Sample::time_ns},
     {"exposed_comm", "exposed communication", &Sample::exposed_comm_ns},
     {"comm", "communication", &Sample::comm_ns},
     {"compute", "compute", &Sample::compute_ns},
     {"bench_time", "benchmark time", nullptr}}};

const MetricSpec& spec_of(Metric metric) { return kMetricSpecs[static_cast<std::size_t>(metric)]; }

std::vector<double> values_of(const Profile& profile, Metric metric) {
  std::vector<double> values;
  values.reserve(profile.samples.size());
  for (const Sample& sample : profile.samples) values.push_back(sample.*spec_of(metric).value);
  return values;
}

// Steps that differ by design, such as every fourth, differ alike in both runs: that is no noise.
std::optional<double> noise_step_by_step(const Profile& before, const Profile& after,
                                         Metric metric) {
  if (before.samples.size() != after.samples.size()) return std::nullopt;
  const auto value = spec_of(metric).value;
  const double was_ns = mean_of(values_of(before, metric));
  if (was_ns <= 0) return std::nullopt;
  const double factor = mean_of(values_of(after, metric)) / was_ns;
  std::vector<double> changes;  // What a common factor leaves unexplained.
  for (std::size_t i = 0; i < before.samples.size(); ++i) {
    const Sample& was = before.samples[i];
    if (was.number != after.samples[i].number) return std::nullopt;
    changes.push_back(after.samples[i].*value - factor * was.*value);
  }
  const std::optional<double> noise_ns = noise_of_mean(changes);
  return noise_ns ? std::optional(kPairedNoiseFactor * *noise_ns) : std::nullopt;
}

FigureChange compare_figure(const Profile& before, const Profile& after, Metric metric) {
  const std::vector<double> was = values_of(before, metric);
  const std::vector<double> is = values_of(after, metric);
  FigureChange figure{metric, {mean_of(was), mean_of(is)}, noise_of_means(was, is)};
  const std::optional<double> paired_ns = noise_step_by_step(before, after, metric);
  if (paired_ns && figure.noise_ns) figure.noise_ns = std::min(*figure.noise_ns, *paired_ns);
  const double least = figure.noise_ns ? kLeastChange : kLeastUnrepeatedChange;
  figure.least_ns = std::max(figure.noise_ns.value_or(0), least * figure.change.before_ns);
  return figure;
}

template <typename Key>
std::vector<UsageChange> largest_changes(const std::map<Key, UsageChange>& all) {
  const auto size = [](const UsageChange& row) {
    return std::max(std::abs(row.total().delta_ns()), std::abs(row.exposed().delta_ns()));
  };
  std::vector<UsageChange> rows;
  for (const auto& [key, row] : all) {
    if (size(row) >= kLeastListedChangeNs) rows.push_back(row);
  }
  std::ranges::stable_sort(rows, std::greater(), size);
  return rows;
}

std::vector<UsageChange> compare_by_name(const std::map<std::string, Usage>& before,
                                         const std::map<std::string, Usage>& after) {
  std::map<std::string_view, UsageChange> rows;
  for (const auto& [name, usage] : before) rows[name].before = usage;
  for (const auto& [name, usage] : after) rows[name].after = usage;
  for (auto& [name, row] : rows) row.name = name;
  return largest_changes(rows);
}

/// The ops whose sizes cannot be matched: there are too many, a run does not record them, or the
/// runs cut the data differently, as with another bucket size.
std::set<Op> ops_without_sizes(const Profile& before, const Profile& after) {
  std::set<Op> ops;
  std::set<Op> lost_a_size;
  for (const auto& [key, usage] : before.collectives) {
    if (!after.collectives.contains(key)) lost_a_size.insert(key.first);
  }
  for (const auto& [key, usage] : after.collectives) {
    if (!before.collectives.contains(key) && lost_a_size.contains(key.first)) ops.insert(key.first);
  }
  for (const Profile* profile : {&before, &after}) {
    std::map<Op, int> sizes;
    for (const auto& [key, usage] : profile->collectives) {
      if (!key.second || ++sizes[key.first] > kMostSizes) ops.insert(key.first);
    }
  }
  return ops;
}

std::vector<UsageChange> compare_collectives(const Profile& before, const Profile& after) {
  const std::set<Op> unsized = ops_without_sizes(before, after);
  std::map<OpAndBytes, UsageChange> rows;
  const auto row_of = [&](OpAndBytes key) -> UsageChange& {
    if (unsized.contains(key.first)) key.second.reset();
    return rows.try_emplace(key, UsageChange{op_name(key.first), key.second}).first->second;
  };
  for (const auto& [key, usage] : before.collectives) row_of(key).before.add(usage);
  for (const auto& [key, usage] : after.collectives) row_of(key).after.add(usage);
  return largest_changes(rows);
}

/// Warm-up in the baseline would hide a regression. In the other run, several slow steps may be
/// one.
std::size_t steps_to_leave_out(const RunSummary& before, const RunSummary& after) {
  const std::size_t count = std::min(before.steps.samples.size(), after.steps.samples.size());
  const bool has_one = after.warm_up_steps == 1 && count > kStepsAfterWarmUp;
  return std::min(std::max<std::size_t>(before.warm_up_steps, has_one ? 1 : 0), count - 1);
}

Profile compared_part(const RunSummary& run, const Diff& diff) {
  if (!diff.is_per_step) return run.whole;
  Profile profile = diff.warm_up_steps == 0 ? run.steps : run.later_steps;
  profile.samples.assign(
      run.steps.samples.begin() + static_cast<std::ptrdiff_t>(diff.warm_up_steps),
      run.steps.samples.end());
  return profile;
}

/// A server's step includes its wait for requests, which slower passes merely shorten.
void check_same_load(Diff& diff) {
  const auto change_of = [&](Metric metric) {
    return std::ranges::find(diff.figures, metric, &FigureChange::metric)->change;
  };
  const Change exposed = change_of(Metric::kExposedComm);
  const Change compute = change_of(Metric::kCompute);
  const double busier_ns = compute.delta_ns() + exposed.delta_ns();
  if (busier_ns <= kLeastUnrepeatedChange * (compute.before_ns + exposed.before_ns) ||
      change_of(Metric::kStepTime).delta_ns() > kLeastGrowthUnderLoad * busier_ns) {
    return;
  }
  diff.mismatches.push_back({"different_load",
                             "The server's passes took longer, but it waited less between them. "
                             "Compare under full load, or with --metric compute.",
                             true});
}

StepSpread spread_of(const Profile& steps) {
  const std::vector<double> times_ns = values_of(steps, Metric::kStepTime);
  StepSpread spread{std::ssize(times_ns), median_of(times_ns), p95_of(times_ns), {}};
  for (const Sample& step : steps.samples) {
    if (step.time_ns > kOutlierFactor * spread.median_ns) spread.outliers.push_back(step);
  }
  return spread;
}

void compare_traces(const RunSummary& before, const RunSummary& after, Diff& diff) {
  diff.is_per_step =
      !before.steps.samples.empty() && !after.steps.samples.empty() && diff.metric != Metric::kSpan;
  diff.warm_up_steps = diff.is_per_step ? steps_to_leave_out(before, after) : 0;
  const Profile was = compared_part(before, diff);
  const Profile is = compared_part(after, diff);
  if (was.samples.empty() || is.samples.empty()) {
    diff.mismatches.push_back(
        {"no_work",
         fmt::format("{} has no work to compare.", was.samples.empty() ? before.name : after.name),
         true});
    return;
  }
  for (const Metric metric : {diff.is_per_step ? Metric::kStepTime : Metric::kSpan,
                              Metric::kExposedComm, Metric::kComm, Metric::kCompute}) {
    diff.figures.push_back(compare_figure(was, is, metric));
    if (metric == diff.metric) diff.headline = diff.figures.back();
  }
  diff.collectives = compare_collectives(was, is);
  diff.kernels = compare_by_name(was.kernels, is.kernels);
  diff.host_ranges = compare_by_name(was.host_ranges, is.host_ranges);
  if (diff.is_per_step) {
    diff.spreads = {spread_of(was), spread_of(is)};
    if (after.has_forward_passes && diff.metric == Metric::kStepTime) check_same_load(diff);
    return;
  }
  diff.mismatches.push_back({"whole_traces",
                             "Whole traces are compared, not steps: that is fair only if both "
                             "captured the same amount of work."});
}

std::vector<PointChange> match_points(const RunSummary& before, const RunSummary& after) {
  const auto key_of = [](const SweepPoint& point) {
    return std::tuple(point.op, point.variant, point.bytes);
  };
  std::multimap<std::tuple<std::string, std::string, std::int64_t>, const SweepPoint*> unmatched;
  for (const SweepPoint& point : after.sweep) {
    if (point.time_us > 0) unmatched.emplace(key_of(point), &point);
  }
  std::vector<PointChange> points;
  for (const SweepPoint& point : before.sweep) {
    const auto [first, last] = unmatched.equal_range(key_of(point));
    if (first == last || point.time_us <= 0) continue;
    points.push_back({point, *first->second});
    unmatched.erase(first);
  }
  return points;
}

// A geometric mean gives small messages the same say as large ones.
void compare_sweeps(const RunSummary& before, const RunSummary& after, Diff& diff) {
  diff.points = match_points(before, after);
  if (diff.points.size() < std::max(before.sweep.size(), after.sweep.size())) {
    diff.mismatches.push_back(
        {"different_points",
         fmt::format("The sweeps have {} and {} points, of which {} match in op, type and size.",
                     before.sweep.size(), after.sweep.size(), diff.points.size()),
         diff.points.empty()});
  }
  if (diff.points.empty()) return;
  Change logs;
  std::vector<double> log_ratios;
  for (const PointChange& point : diff.points) {
    logs.before_ns += std::log(point.time().before_ns);
    logs.after_ns += std::log(point.time().after_ns);
    log_ratios.push_back(std::log(point.after.time_us / point.before.time_us));
  }
  const auto count = static_cast<double>(diff.points.size());
  FigureChange figure{Metric::kBenchTime,
                      {std::exp(logs.before_ns / count), std::exp(logs.after_ns / count)}};
  if (const std::optional<double> noise = noise_of_mean(log_ratios)) {
    const double towards = figure.change.delta_ns() < 0 ? -*noise : *noise;
    figure.noise_ns = std::abs(std::expm1(towards)) * figure.change.before_ns;
  }
  figure.least_ns =
      std::max(figure.noise_ns.value_or(0), kLeastUnrepeatedChange * figure.change.before_ns);
  diff.figures = {figure};
  diff.headline = figure;
}

Metric best_metric(const RunSummary& before, const RunSummary& after, bool is_narrowed) {
  const bool have_steps = !before.steps.samples.empty() && !after.steps.samples.empty();
  const bool have_sweeps = !before.sweep.empty() && !after.sweep.empty() && !is_narrowed;
  // The demo's two runs share one sweep, and differ in what they traced.
  if (have_sweeps && !(have_steps && before.sweep == after.sweep)) return Metric::kBenchTime;
  return have_steps ? Metric::kStepTime : Metric::kSpan;
}

void require_metric(const RunSummary& run, Metric metric, bool is_narrowed) {
  const auto refuse = [&](const char* why) {
    throw Error(ErrorCode::kInvalidArgument, fmt::format("--metric {}: {} {}.", metric_name(metric),
                                                         model::printable(run.name), why));
  };
  if (metric == Metric::kStepTime && run.steps.samples.empty()) {
    refuse("has no whole step. Name the range that marks one with --step-name, or choose span");
  }
  if (metric != Metric::kBenchTime) return;
  if (run.sweep.empty()) refuse("is not a run of weft bench. Choose step_time or span");
  if (is_narrowed) refuse("was timed as a whole. Leave out --ranks, --steps and --window");
}

}  // namespace

const char* metric_name(Metric metric) { return spec_of(metric).name; }

const char* metric_text(Metric metric) { return spec_of(metric).text; }

Metric parse_metric(std::string_view name) {
  std::string known;
  for (std::size_t i = 0; i < kMetricSpecs.size(); ++i) {
    const std::string own = kMetricSpecs[i].name;
    // The second is the figure's key in a report's JSON.
    if (name == own || name == own + "_ns") return static_cast<Metric>(i);
    known += (i == 0 ? "" : ", ") + own;
  }
  throw Error(ErrorCode::kInvalidArgument,
              fmt::format("--metric {}: choose from {}.", model::printable(name), known));
}

const char* outcome_name(Outcome outcome) {
  constexpr std::array kNames = {"faster", "slower", "same", "incomparable"};
  return kNames[static_cast<std::size_t>(outcome)];
}

std::optional<double> Change::pct() const {
  if (before_ns > 0) return 100 * delta_ns() / before_ns;
  return after_ns > 0 ? std::nullopt : std::optional(0.0);
}

Outcome FigureChange::outcome() const {
  if (std::abs(change.delta_ns()) <= least_ns) return Outcome::kSame;
  return change.delta_ns() > 0 ? Outcome::kSlower : Outcome::kFaster;
}

std::vector<model::Warning> Diff::warnings() const {
  std::vector<model::Warning> all;
  for (const Mismatch& one : mismatches)
    all.push_back({std::string(one.code.text), 1, one.message});
  return all;
}

Diff compare_runs(const RunSummary& before, const RunSummary& after, const DiffOptions& options) {
  Diff diff{.metric = options.metric.value_or(best_metric(before, after, options.is_narrowed)),
            .mismatches = find_mismatches(before, after)};
  require_metric(before, diff.metric, options.is_narrowed);
  require_metric(after, diff.metric, options.is_narrowed);
  if (diff.metric == Metric::kBenchTime) {
    compare_sweeps(before, after, diff);
  } else {
    compare_traces(before, after, diff);
  }
  const bool is_forbidden = std::ranges::any_of(diff.mismatches, &Mismatch::forbids_verdict);
  if (diff.headline && (options.anyway || !is_forbidden)) diff.verdict = diff.headline->outcome();
  return diff;
}

bool exceeds_limit(const Diff& diff, const DiffOptions& options, double limit_pct) {
  if (!options.metric && diff.metric == Metric::kSpan) {
    throw Error(ErrorCode::kInvalidArgument,
                "--fail-above needs steps in both runs. Name the range that marks one with "
                "--step-name, or choose a figure of the whole trace, as in --metric span.");
  }
  if (diff.headline) {
    constexpr double kRoundingPct = 1e-9;  // So that a rise of exactly the limit passes.
    const std::optional<double> pct = diff.headline->change.pct();
    if (!pct || *pct > limit_pct + kRoundingPct) return true;
  }
  if (diff.verdict != Outcome::kIncomparable) return false;
  throw Error(ErrorCode::kInvalidArgument,
              fmt::format("--fail-above cannot pass runs that are not comparable. {}",
                          diff.headline ? "Compare like with like, or add --anyway."
                                        : "They have no figure in common."));
}

}  // namespace weft::analysis
