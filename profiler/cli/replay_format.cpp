#include "profiler/cli/replay_format.h"

#include <fmt/format.h>

#include "profiler/cli/common.h"
#include "profiler/cli/launched_verb.h"
#include "profiler/replay/plan/describe.h"

namespace weft::cli {
namespace {

constexpr std::size_t kMostReplayRows = 40;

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

std::string replay_table(const replay::Replay& done) {
  using replay::SummaryRow;
  using enum tables::Unit;
  const auto in_ns = [](std::optional<double> us) { return us ? std::optional(*us * 1e3) : us; };
  tables::Table table;
  const auto rows = rows_of(table, done.summary.rows);
  rows.add({"op", kWord, "What was called, and what it stands for"}, [](const SummaryRow& row) {
    const std::string op = op_name(row.op);
    return row.recorded_op ? fmt::format("{} (for {})", op, op_name(*row.recorded_op)) : op;
  });
  rows.add({"type", kWord, "Of its elements"}, [](auto& row) {
    return tables::known_if(row.op != replay::Op::kBarrier, name_of(row.dtype));
  });
  rows.add({"size", kBytes, "The larger of its input and output"}, &SummaryRow::bytes);
  rows.add({"ranks", kCount, "The size of its group"}, &SummaryRow::ranks);
  rows.add({"calls", kCount, "How many"}, &SummaryRow::calls);
  for (const int percent : {50, 90, 99}) {
    rows.add({fmt::format("p{}_ns", percent), kNs, "A percentile of the replayed times"},
             [=](auto& row) { return in_ns(row.replayed.percentile_us(percent)); });
  }
  rows.add({"algbw_gbps", kGbps, "Its size over its time"}, &SummaryRow::algbw_gbps);
  rows.add({"busbw_gbps", kGbps, "That, scaled to one link"}, &SummaryRow::busbw_gbps);
  for (const int percent : {50, 99}) {
    rows.add({fmt::format("recorded_p{}_ns", percent), kNs, "A percentile of the recorded times"},
             [=](auto& row) { return in_ns(row.recorded_us(percent)); });
  }
  std::string text = terminal_text(table.first(kMostReplayRows), true);
  if (table.size <= kMostReplayRows) return text;
  return fmt::format("{}... and {} more that took less time; --json has all.\n", text,
                     table.size - kMostReplayRows);
}

std::optional<std::int64_t> if_checked(const replay::Replay& done, std::int64_t wrong) {
  return done.settings.checks ? std::optional(wrong) : std::nullopt;
}

}  // namespace

std::string replay_text(const replay::Replay& done) {
  return fmt::format(
      "{}{}\n# One pass: {}. Wrong elements: {}.\n", replay_heading(done), replay_table(done),
      tables::duration_text(done.summary.pass_us * 1e3),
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
