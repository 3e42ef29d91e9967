#pragma once

#include <optional>
#include <span>
#include <vector>

#include "profiler/replay/latencies.h"
#include "profiler/replay/passes.h"
#include "storage/model/json_writer.h"

namespace weft::replay {

/// The calls of one op, type and size on groups of one size, over all ranks.
struct SummaryRow {
  Op op = Op::kBarrier;
  std::optional<Op> recorded_op;  ///< If `op` stands in for it.
  DType dtype = DType::kUInt8;
  std::int64_t bytes = 0;
  int ranks = 1;
  std::int64_t calls = 0;  ///< In one pass, counted on each rank.
  double total_us = 0;     ///< Of those.
  Latencies replayed;
  Latencies recorded;

  /// At the median time.
  double algbw_gbps() const;
  double busbw_gbps() const;
  std::optional<double> recorded_us(int percent) const;
};

struct Summary {
  std::vector<SummaryRow> rows;  ///< The most total time first.
  double pass_us = 0;            ///< The slowest rank's, as the median over the iterations.
  std::int64_t wrong = 0;
};

Summary summarize(const Plan& plan, std::span<const RankResult> results);

/// The fields `pass_us` and `results`, into an open object.
void write_summary(model::JsonWriter& json, const Summary& summary);

}  // namespace weft::replay
