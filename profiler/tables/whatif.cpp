#include "profiler/tables/whatif.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

#include "profiler/tables/summary.h"
#include "storage/model/text.h"
#include "weft/error.h"

namespace weft::tables {
namespace {

using enum Unit;

// Far beyond any real change. They keep the predicted times within int64.
constexpr double kLeastAmount = 1e-3;
constexpr double kMostAmount = 1e6;

double parse_amount(const char* option, const std::string& text, const char* cure) {
  double amount = 0;
  const char* end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(text.data(), end, amount);
  if (error == std::errc() && rest == end && amount >= kLeastAmount && amount <= kMostAmount)
    return amount;
  throw Error(ErrorCode::kInvalidArgument,
              fmt::format("{} {}: give a number from {} to {:.0f}, {}.", option, text, kLeastAmount,
                          kMostAmount, cure));
}

std::optional<double> bucket_mb(const analysis::Changes& changes) {
  return known_if(changes.bucket_bytes.has_value(), changes.bucket_bytes.value_or(0) / kBytesPerMb);
}

void write_changes(model::JsonWriter& json, const analysis::Changes& changes) {
  json.begin_object().key("scales").begin_array();
  for (const analysis::Scale& scale : changes.scales) {
    json.begin_object().field("what", scale.what).field("factor", scale.factor);
    json.field("ranks", unless_empty(scale.ranks)).end_object();
  }
  json.end_array().field("like_peers", unless_empty(changes.like_peers));
  json.field("no_host_syncs", changes.no_host_syncs).field("fuse", changes.fuse);
  json.field("bucket_mb", bucket_mb(changes)).field("bandwidth", changes.bandwidth_factor);
  json.end_object();
}

}  // namespace

analysis::Changes ChangeTexts::read() const {
  analysis::Changes changes = plain;
  for (const std::string& text : scales) changes.scales.push_back(analysis::parse_scale(text));
  if (!bucket_mb.empty()) {
    changes.bucket_bytes =
        kBytesPerMb * parse_amount("--bucket-mb", bucket_mb, "as for DDP's bucket_cap_mb");
  }
  if (!bandwidth.empty()) {
    changes.bandwidth_factor =
        parse_amount("--bandwidth", bandwidth, "such as 2 for a link twice as fast");
  }
  double slowdown = 1 / std::min(changes.bandwidth_factor.value_or(1), 1.0);
  for (const analysis::Scale& scale : changes.scales) slowdown *= std::max(scale.factor, 1.0);
  if (slowdown > kMostAmount) {
    throw Error(
        ErrorCode::kInvalidArgument,
        fmt::format("these factors multiply to over {:.0f}: give smaller ones.", kMostAmount));
  }
  return changes;
}

void WhatIf::check_has_work(std::string_view source) const {
  if (traced_path.length_ns == 0) {
    throw Error(
        ErrorCode::kBadInput,
        fmt::format("{} has no work to replay. Give a run with kernels or operators, choose "
                    "another part of it, or name its work with --compute and --comm.",
                    source));
  }
}

WhatIf::WhatIf(const analysis::Analysis& analysed, analysis::Changes wanted)
    : analysis(analysed),
      changes(std::move(wanted)),
      clock(analysed, analysed.window()),
      outcome(replay_with(analysed, clock, changes)),
      traced_path(find_critical_path(analysed, clock.unchanged())),
      predicted_path(find_critical_path(analysed, outcome.predicted)) {}

double WhatIf::change_pct() const {
  return 100 * static_cast<double>(outcome.predicted.times.mean_ns - outcome.before_ns) /
         static_cast<double>(std::max<std::int64_t>(outcome.before_ns, 1));
}

std::string changes_text(const analysis::Changes& changes) {
  std::vector<std::string> options;
  options.reserve(changes.scales.size());
  for (const auto& [what, factor, ranks] : changes.scales) {
    options.push_back(
        fmt::format("--scale {}={}{}{}", what, factor, ranks.empty() ? "" : "@", ranks));
  }
  if (!changes.like_peers.empty()) options.push_back("--like-peers " + changes.like_peers);
  if (changes.no_host_syncs) options.emplace_back("--no-host-syncs");
  if (changes.fuse) options.emplace_back("--fuse");
  if (const auto mb = bucket_mb(changes)) options.push_back(fmt::format("--bucket-mb {}", *mb));
  if (changes.bandwidth_factor)
    options.push_back(fmt::format("--bandwidth {}", *changes.bandwidth_factor));
  return model::printable(fmt::to_string(fmt::join(options, " ")));
}

std::string prediction_caveat(const WhatIf& what_if) {
  const bool on_gpu = std::ranges::any_of(what_if.analysis.ranks(), &analysis::RankView::on_device);
  return fmt::format("This is a prediction from a replay, not a measurement.{}",
                     on_gpu ? " No GPU run has validated it." : "");
}

Table path_change_table(const WhatIf& what_if) {
  struct Row {
    analysis::TimeKind kind;
    std::int64_t before_ns;
    std::int64_t after_ns;
  };
  std::vector<Row> list;
  for (std::size_t i = 0; i < analysis::kTimeKinds; ++i) {
    const Row row = {static_cast<analysis::TimeKind>(i),
                     what_if.traced().mean_ns(what_if.traced_path.kinds[i]),
                     what_if.predicted().mean_ns(what_if.predicted_path.kinds[i])};
    if (row.before_ns > 0 || row.after_ns > 0) list.push_back(row);
  }
  std::ranges::stable_sort(list, std::greater(),
                           [](auto& row) { return std::max(row.before_ns, row.after_ns); });
  Table table;
  const auto rows = rows_of(table, std::move(list));
  rows.add({"kind", kWord, "What sort of time it is", kScreens, "critical path"},
           [](auto& row) { return kind_text(row.kind); });
  rows.add({"traced_ns", kNs, "Its time in the mean step", kScreens}, &Row::before_ns);
  rows.add({"predicted_ns", kNs, "The same after the changes", kScreens}, &Row::after_ns);
  rows.add({"change_ns", kNsChange, "The difference", kScreens},
           [](auto& row) { return row.after_ns - row.before_ns; });
  rows.add({"largest", kPhrase, "The name that then has most of it", kScreens,
            "largest part, as predicted"},
           [summary = path_summary_table(what_if.predicted(), true)](auto& row) {
             const Table own = summary.where("kind", kind_text(row.kind));
             return own.size == 0 ? "" : own["largest"].text(0);
           });
  return table;
}

model::Run labelled_prediction(const WhatIf& what_if) {
  model::Run run = predicted_run(what_if.analysis, what_if.outcome);
  const std::string changes = changes_text(what_if.changes);
  for (model::Warning& warning : run.warnings) {
    if (warning.code == "predicted" && !changes.empty()) warning.message += " What if: " + changes;
  }
  for (const model::Warning& warning : what_if.outcome.warnings) run.warn(warning);
  return run;
}

std::string what_if_as_json(const WhatIf& what_if, const PredictionCopies& copies) {
  model::JsonWriter json;
  json.begin_object();
  std::vector<model::Warning> warnings = what_if.analysis.run().warnings;
  warnings.insert(warnings.end(), what_if.outcome.warnings.begin(), what_if.outcome.warnings.end());
  write_source(json, what_if.analysis, warnings);
  write_changes(json.field("caveat", prediction_caveat(what_if)).key("changes"), what_if.changes);
  json.field("step_count", what_if.traced().step_count());
  json.field("before_ns", what_if.outcome.before_ns);
  json.field("predicted_ns", what_if.outcome.predicted.times.mean_ns);
  json.field("change_pct", what_if.change_pct());
  write_path(json.key("critical_path").begin_object(), what_if.predicted());
  write_path(json.end_object().key("before_critical_path").begin_object(), what_if.traced());
  json.end_object();
  json.field("output", unless_empty(copies.output)).field("saved_id", copies.saved_id);
  json.field("saved_name", unless_empty(copies.saved_name));
  return json.end_object().take() + '\n';
}

}  // namespace weft::tables
