#pragma once

#include "profiler/tables/report.h"
#include "tests/gui/job_run.h"

namespace weft::test {

/// Those of job_run(), with what it lacks filled in, so that every table has a row and every column
/// a value.
struct SampleResults {
  SampleResults() {
    analysis::Collectives all = *report.collectives;
    all.groups.at(0).description = "default_pg";
    all.totals.at(0).issuer = "layer";
    for (analysis::Call& call : all.ranks.at(0).calls) call.issuer = "layer";
    report.collectives = std::make_shared<const analysis::Collectives>(std::move(all));
    report.ranges = {{.label = 0, .calls = 2, .total_ns = 10}};
    report.overlap_cost.kernels = {{0, 3, 4, 30, 20, {}, {}}};
  }

  tables::Results results() const { return {analysis, report}; }

  model::Run run = job_run({});
  analysis::Analysis analysis{run};
  analysis::Report report = make_report(analysis);
};

}  // namespace weft::test
