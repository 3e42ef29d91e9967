#include "profiler/cli/replay_format.h"

#include <fmt/format.h>

#include "profiler/cli/common.h"
#include "profiler/cli/launched_verb.h"
#include "profiler/cli/table.h"
#include "profiler/replay/plan/describe.h"
#include "storage/model/text.h"

namespace weft::cli {
namespace {

constexpr std::size_t kMostReplayRows = 40;

std::string replay_time(std::optional<double> us) {
  return us ? model::format_duration(std::llround(*us * 1e3)) : "-";
}

std::string replay_heading(const replay::Replay& done) {
  std::int64_t calls = 0;
  for (const replay::SummaryRow& row : done.summary.rows) calls += row.calls;
  const std::string text =
      fmt::format("# weft replay {}: {} of {} on {}, {}, {}\n", model::printable(done.plan.name),
                  counted(calls, "call"), counted(std::ssize(done.results), "rank"),
                  done.backend.name, done.settings.gaps ? "with the recorded gaps" : "back to back",
                  counted(done.settings.iterations, "iteration"));
  return text + backend_lines(done.backend, done.settings.communicator) + '\n';
}

std::vector<std::string> replay_cells(const replay::SummaryRow& row) {
  const std::string op = op_name(row.op);
  return {row.recorded_op ? fmt::format("{} (for {})", op, op_name(*row.recorded_op)) : op,
          row.op == replay::Op::kBarrier ? "-" : name_of(row.dtype),
          model::format_bytes(row.bytes),
          std::to_string(row.ranks),
          model::format_count(row.calls),
          replay_time(row.replayed.percentile_us(50)),
          replay_time(row.replayed.percentile_us(90)),
          replay_time(row.replayed.percentile_us(99)),
          fmt::format("{:.2f}", row.algbw_gbps()),
          fmt::format("{:.2f}", row.busbw_gbps())};
}

std::string replay_table(const replay::Replay& done) {
  std::vector<std::string> headings = {"op",  "type", "size", "ranks",      "calls",
                                       "p50", "p90",  "p99",  "algbw GB/s", "busbw GB/s"};
  if (done.plan.has_times) headings.insert(headings.end(), {"recorded p50", "recorded p99"});
  Table table("ll" + std::string(headings.size() - 2, 'r'), headings);
  const std::span<const replay::SummaryRow> rows = done.summary.rows;
  for (const replay::SummaryRow& row : rows.first(std::min(rows.size(), kMostReplayRows))) {
    std::vector<std::string> cells = replay_cells(row);
    if (done.plan.has_times) {
      cells.insert(cells.end(),
                   {replay_time(row.recorded_us(50)), replay_time(row.recorded_us(99))});
    }
    table.add_row(std::move(cells));
  }
  if (rows.size() <= kMostReplayRows) return table.text();
  return fmt::format("{}... and {} more that took less time; --json has all.\n", table.text(),
                     rows.size() - kMostReplayRows);
}

std::optional<std::int64_t> if_checked(const replay::Replay& done, std::int64_t wrong) {
  return done.settings.checks ? std::optional(wrong) : std::nullopt;
}

}  // namespace

std::string replay_text(const replay::Replay& done) {
  return fmt::format(
      "{}{}\n# One pass: {}. Wrong elements: {}.\n", replay_heading(done), replay_table(done),
      replay_time(done.summary.pass_us),
      done.settings.checks ? model::format_count(done.summary.wrong) : "not checked");
}

void print_replay_json(const replay::Replay& done) {
  model::JsonWriter json;
  json.begin_object().field("id", done.run_id).field("name", done.run.name).field("dry_run", false);
  json.field("backend", done.backend.name);
  json.field("iterations", done.settings.iterations).field("gaps", done.settings.gaps);
  json.field("wrong", if_checked(done, done.summary.wrong));
  replay::write_summary(json, done.summary);
  replay::write_groups(json, done.plan);
  write_caveats(json, done.run.attributes, done.run.warnings);
  json.key("ranks").begin_array();
  for (std::size_t rank = 0; rank < done.results.size(); ++rank) {
    const replay::RankResult& result = done.results[rank];
    json.begin_object().field("rank", rank);
    json.field("wrong", if_checked(done, result.mistakes.elements)).key("calls").begin_array();
    for (std::size_t index = 0; index < result.mean_call_us.size(); ++index) {
      replay::write_call_fields(json.begin_object(), done.plan, done.plan.ranks[rank][index]);
      fmt::print("{}", json.field("time_us", result.mean_call_us[index]).end_object().take());
    }
    json.end_array().end_object();
  }
  fmt::print("{}\n", json.end_array().end_object().take());
}

}  // namespace weft::cli
