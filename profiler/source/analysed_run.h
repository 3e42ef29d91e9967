#pragma once

#include "profiler/analysis/figures/classes.h"

namespace weft::source {

/// The patterns of --comm, --compute and --ignore, and the files of --rules.
struct RuleTexts {
  std::vector<std::string> communication;
  std::vector<std::string> compute;
  std::vector<std::string> ignore;
  std::vector<std::string> files;

  bool operator==(const RuleTexts&) const = default;

  /// In the order in which they are tried: --ignore, --compute, --comm, the files.
  analysis::Rules read() const;
};

/// A run with the user's rules and selection, and its analysis. The run's warnings gain what there
/// is to say of those. It stays in place, since the analysis points into the run.
struct AnalysedRun {
  AnalysedRun(model::Run source, const analysis::Rules& rules, analysis::Selection selection = {},
              std::stop_token stop = {})
      : run(analysis::with_rules(std::move(source), rules)),
        analysis(run, std::move(selection), std::move(stop)) {
    for (const auto& warnings : {describe_rules(rules, analysis), analysis.warnings()}) {
      for (const model::Warning& one : warnings) run.warn(one);
    }
  }

  model::Run run;
  analysis::Analysis analysis;
};

}  // namespace weft::source
