#pragma once

#include "profiler/analysis/whatif/changes.h"
#include "profiler/tables/critical_path.h"

/// The result of `weft whatif`.
namespace weft::tables {

/// As DDP's bucket_cap_mb counts them.
inline constexpr double kBytesPerMb = 1 << 20;

/// Changes as the user wrote them.
struct ChangeTexts {
  analysis::Changes plain;  ///< Those that need no parsing.
  std::vector<std::string> scales;
  std::string bucket_mb;
  std::string bandwidth;

  /// Throws Error(kInvalidArgument).
  analysis::Changes read() const;
};

/// A replay of the selected part with some changes. The analysis must outlive it.
struct WhatIf {
  /// Throws as replay_with() does.
  WhatIf(const analysis::Analysis& analysed, analysis::Changes wanted);

  const analysis::Analysis& analysis;
  analysis::Changes changes;
  analysis::StepClock clock;
  analysis::Replayed outcome;
  analysis::CriticalPath traced_path;
  analysis::CriticalPath predicted_path;

  Path traced() const { return {analysis, traced_path}; }
  Path predicted() const { return {analysis, predicted_path}; }
  double change_pct() const;
  /// Throws Error(kBadInput), naming `source`, if there was nothing to replay.
  void check_has_work(std::string_view source) const;
};

/// As the options would be typed, and printable. Empty if there is none.
std::string changes_text(const analysis::Changes& changes);

/// That it is a prediction, and how far it is validated.
std::string prediction_caveat(const WhatIf& what_if);

/// The traced and the predicted critical path, by kind.
Table path_change_table(const WhatIf& what_if);

/// The predicted run, with what is needed to tell it from a measured one later.
model::Run labelled_prediction(const WhatIf& what_if);

/// Where the predicted run was written and saved, if it was.
struct PredictionCopies {
  std::string output{};
  std::optional<std::int64_t> saved_id{};
  std::string saved_name{};
};

/// What `weft whatif --json` prints.
std::string what_if_as_json(const WhatIf& what_if, const PredictionCopies& copies);

}  // namespace weft::tables
