#include "profiler/analysis/figures/breakdown.h"
#include "profiler/source/stored_figures.h"
#include "storage/sqlite/store.h"

namespace weft::source {

// With other columns than a report's, the run counts among those that CurrentStore derives again.
std::int64_t save_unanalysed(model::Run& run, const std::filesystem::path& store) {
  using analysis::RankFigures;
  const std::vector<RankFigures> figures = analysis::measure(analysis::Analysis(run));
  store::DerivedTable ranks{"ranks", figures.size(), {}};
  const auto add = [&](const char* name, const char* type, auto value) {
    ranks.columns.push_back({name, type, value});
  };
  add("rank_index", "INTEGER", [](std::size_t rank) { return static_cast<std::int64_t>(rank); });
  add("rank", "INTEGER", [&](std::size_t rank) {
    const std::optional<int> number = run.ranks[rank].number;
    return number ? model::Value(std::int64_t{*number}) : model::Value();
  });
  add("event_count", "INTEGER",
      [&](std::size_t rank) { return static_cast<std::int64_t>(run.ranks[rank].event_count()); });
  add("basis", "TEXT",
      [&](std::size_t rank) { return std::string(basis_name(figures[rank].basis)); });
  for (const auto& [name, figure] : {std::pair{"device_events", &RankFigures::device_events},
                                     {"span_ns", &RankFigures::span_ns},
                                     {"compute_ns", &RankFigures::compute_ns},
                                     {"comm_ns", &RankFigures::comm_ns},
                                     {"overlapped_ns", &RankFigures::overlapped_ns}}) {
    add(name, "INTEGER", [&, figure = figure](std::size_t rank) { return figures[rank].*figure; });
  }
  return store::save_run(store, run, [&] { return store::DerivedTables{ranks}; });
}

}  // namespace weft::source
