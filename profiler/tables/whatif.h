#pragma once

#include "profiler/analysis/whatif/changes.h"
#include "profiler/tables/critical_path.h"

/// The result of `weft whatif`.
namespace weft::tables {

/// As DDP's bucket_cap_mb counts them.
inline constexpr double kBytesPerMb = 1 << 20;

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
};

/// As the options would be typed, and printable. Empty if there is none.
std::string changes_text(const analysis::Changes& changes);

/// That it is a prediction, and how far it is validated.
std::string prediction_caveat(const WhatIf& what_if);

/// The traced and the predicted critical path, by kind.
Table path_change_table(const WhatIf& what_if);

/// The members of the object that `weft whatif --json` prints.
void write_what_if(model::JsonWriter& json, const WhatIf& what_if);

}  // namespace weft::tables
