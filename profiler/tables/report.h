#pragma once

#include <span>

#include "profiler/analysis/figures/classes.h"
#include "profiler/analysis/report.h"
#include "profiler/tables/critical_path.h"

/// A report's tables. docs/reports.md defines the figures.
namespace weft::tables {

/// Both must outlive the tables.
struct Results {
  const analysis::Analysis& analysis;
  const analysis::Report& report;
  const model::Run& run = analysis.run();
  const analysis::Collectives& collectives = *report.collectives;

  /// A time of one of run.ranks, from time 0 on aligned clocks.
  std::int64_t aligned_ns(std::uint32_t rank, std::int64_t own_ns) const {
    return own_ns + collectives.ranks[rank].clock_offset_ns - report.origin_ns;
  }
  Path path() const { return {analysis, report.path}; }
};

struct NamedTable {
  std::string_view name;
  std::string_view description;  ///< What a row is.
  Table (*make)(Results results);
  std::string_view sql_name{};  ///< Empty if the store does not have it.
  /// The report that it needs.
  analysis::Report (*report)(const analysis::Analysis&, analysis::Interval) = analysis::make_report;
};

/// All that `weft report --table` lists.
std::span<const NamedTable> report_tables();
/// "findings, evidence, ...".
std::string table_names();
/// Throws Error(kInvalidArgument), with the names.
const NamedTable& find_table(std::string_view name);

/// The members from `name` to `origin_ns`, which say what the figures are of.
void write_source(model::JsonWriter& json, const analysis::Analysis& analysis,
                  const std::vector<model::Warning>& warnings);

/// What `weft report --json` prints.
std::string report_as_json(Results results, bool with_collectives);
/// One object: the run's name and caveats, and the table's `rows`.
std::string table_as_json(Results results, const NamedTable& table);

// ranks.cpp
/// The columns `rank_index` and `rank`. The tables of store format 1 join `ranks` for the second,
/// and queries that do so would become ambiguous if they had it too.
void add_rank(const model::Run& run, const Rows<const std::uint32_t&>& ranks, Places places);
/// For a column of kIds.
std::string rank_numbers(const model::Run& run, const std::vector<std::uint32_t>& rank_indices);
Table ranks_table(Results results);
Table steps_table(Results results);
/// Each step on its slowest rank, in order.
Table slowest_steps_table(Results results);
Table step_causes_table(Results results);
Table rank_causes_table(Results results);
Table mean_causes_table(Results results);

// kernels.cpp
Table kernels_table(const model::Run& run, std::vector<analysis::KernelTotal> kernels);
Table rank_kernels_table(Results results);
Table ranges_table(Results results);
Table slowdowns_table(Results results);
Table overlap_cost_table(Results results);
/// A sentence that starts in lower case. Empty if nothing overlapped.
std::string overlap_cost_text(const analysis::OverlapCost& cost);
Table classes_table(const analysis::Analysis& analysis);

// collectives.cpp
Table collective_totals_table(Results results);
Table collectives_table(Results results);
Table calls_table(Results results, std::span<const analysis::Collective> collectives);
Table groups_table(Results results);
Table late_ranks_table(Results results);
Table late_activities_table(Results results);

// findings.cpp
/// A row for each of the report's, repeats included.
Table findings_table(Results results);
Table evidence_table(Results results);
Table predictions_table(Results results);

/// An item of one of several lists.
struct ItemIndex {
  std::uint32_t list = 0;
  std::uint32_t item = 0;
};

/// Those of the list `items` of each of `owners`. Ranks that are not shown have none.
template <typename Owner, typename Items>
std::vector<ItemIndex> index_items(const std::vector<Owner>& owners, Items items) {
  std::vector<ItemIndex> indices;
  for (std::uint32_t list = 0; list < owners.size(); ++list) {
    if constexpr (std::is_same_v<Owner, analysis::RankReport>) {
      if (!owners[list].is_shown) continue;
    }
    for (std::uint32_t item = 0; item < (owners[list].*items).size(); ++item) {
      indices.push_back({list, item});
    }
  }
  return indices;
}

}  // namespace weft::tables
