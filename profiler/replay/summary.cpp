#include "profiler/replay/summary.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "profiler/analysis/diff/noise.h"

namespace weft::replay {
namespace {

// Adds the empty rows, and returns each signature's.
std::vector<std::size_t> lay_out_rows(const Plan& plan, std::vector<SummaryRow>& rows) {
  std::map<std::tuple<Op, std::optional<Op>, DType, std::int64_t, int>, std::size_t> places;
  std::vector<std::size_t> row_of;
  for (const Signature& signature : plan.signatures) {
    SummaryRow row{signature.op, signature.recorded_op, signature.dtype, signature.bytes(),
                   static_cast<int>(plan.groups[signature.group].ranks.size())};
    const auto [place, is_new] =
        places.try_emplace({row.op, row.recorded_op, row.dtype, row.bytes, row.ranks}, rows.size());
    if (is_new) rows.push_back(std::move(row));
    row_of.push_back(place->second);
  }
  return row_of;
}

double median_pass_us(std::span<const RankResult> results) {
  std::vector<double> slowest(results.front().pass_us.size());
  for (const RankResult& result : results) {
    for (std::size_t pass = 0; pass < slowest.size(); ++pass) {
      slowest[pass] = std::max(slowest[pass], result.pass_us.at(pass));
    }
  }
  return analysis::median_of(slowest);
}

}  // namespace

double SummaryRow::algbw_gbps() const {
  return bytes == 0 ? 0 : static_cast<double>(bytes) / replayed.percentile_us(50) / 1e3;
}

double SummaryRow::busbw_gbps() const {
  return algbw_gbps() * job::bus_factor(job::find_collective(op_name(op)).flow, ranks);
}

std::optional<double> SummaryRow::recorded_us(int percent) const {
  if (recorded.empty()) return std::nullopt;
  return recorded.percentile_us(percent);
}

Summary summarize(const Plan& plan, std::span<const RankResult> results) {
  Summary summary{.pass_us = median_pass_us(results)};
  std::vector<SummaryRow>& rows = summary.rows;
  const std::vector<std::size_t> row_of = lay_out_rows(plan, rows);
  for (std::size_t rank = 0; rank < results.size(); ++rank) {
    const RankResult& result = results[rank];
    summary.wrong += result.mistakes.elements;
    const std::vector<std::uint32_t> own = signatures_of(plan, static_cast<int>(rank));
    for (const BinCount& bin : result.bins) {
      rows[row_of[own.at(bin.signature)]].replayed.add(bin.bin, bin.count);
    }
    for (std::size_t index = 0; index < plan.ranks[rank].size(); ++index) {
      const PlannedCall& call = plan.ranks[rank][index];
      SummaryRow& row = rows[row_of[call.signature]];
      ++row.calls;
      row.total_us += result.mean_call_us.at(index);
      if (call.recorded_ns >= 0) row.recorded.add(Latencies::bin_of(call.recorded_ns));
    }
  }
  std::erase_if(rows, [](const SummaryRow& row) { return row.calls == 0; });
  std::stable_sort(rows.begin(), rows.end(), [](const SummaryRow& left, const SummaryRow& right) {
    return left.total_us > right.total_us;
  });
  return summary;
}

void write_summary(model::JsonWriter& json, const Summary& summary) {
  json.field("pass_us", summary.pass_us).key("results").begin_array();
  for (const SummaryRow& row : summary.rows) {
    json.begin_object().field("op", op_name(row.op));
    if (row.recorded_op) json.field("recorded_op", op_name(*row.recorded_op));
    json.field("dtype", row.op == Op::kBarrier ? std::nullopt : std::optional(name_of(row.dtype)));
    json.field("bytes", row.bytes).field("ranks", row.ranks).field("calls", row.calls);
    json.field("total_us", row.total_us);
    for (const int percent : {50, 90, 99}) {
      const std::string name = "p" + std::to_string(percent) + "_us";
      json.field(name, row.replayed.percentile_us(percent));
      json.field("recorded_" + name, row.recorded_us(percent));
    }
    json.field("algbw_gbps", row.algbw_gbps()).field("busbw_gbps", row.busbw_gbps()).end_object();
  }
  json.end_array();
}

}  // namespace weft::replay
