#pragma once

#include "profiler/analysis/findings/findings.h"
#include "profiler/analysis/whatif/edits.h"

namespace weft::analysis {

/// What each kind of finding is looked for with. A finding is a change whose replay gains enough.
class FindingSearch {
 public:
  FindingSearch(const Analysis& analysed, const StepClock& step_clock, const Report& figures);

  const Analysis& analysis;
  const StepClock& clock;
  const Report& report;
  std::vector<Finding> findings;

  /// How much shorter the step gets.
  std::int64_t gain_ns(const Scenario& edits) const { return gains_ns({edits})[0]; }
  /// The same for several, which is quicker than one by one.
  std::vector<std::int64_t> gains_ns(const std::vector<Scenario>& changes) const;
  bool matters(std::int64_t gain_ns) const {
    return gain_ns > 0 &&
           static_cast<double>(gain_ns) >= kLeastGain * static_cast<double>(base_ns_);
  }
  /// Whether this much of the whole critical path could matter, so that a replay is worth its time.
  bool could_matter(std::int64_t path_ns) const { return matters(per_step_ns(path_ns)); }
  std::int64_t per_step_ns(std::int64_t path_ns) const;
  /// "3.1 ms a step" of a sum over the path, or "3.1 ms" without steps.
  std::string per_step_text(std::int64_t path_ns) const;

  /// The gain of a cure for a fault, or 0 if it does not matter, or only by the faults before it.
  /// If it does, later faults must matter with this one cured too.
  std::int64_t gain_of_fault_ns(const Scenario& cure);
  /// The gain of a cure once the faults before it are cured.
  std::int64_t gain_after_faults_ns(const Scenario& cure) const;
  /// From now on the trace is taken with this change, which undoes what the profiler did.
  void start_from(const Edit& edit, std::int64_t gain_ns);
  const MeanRuns& mean_runs() const {
    return mean_runs_.get([&] { return MeanRuns(analysis); });
  }

  /// Outlines an event, and widens the finding's window to hold it.
  void show(Finding& finding, EvidenceEvent shown) const;
  /// " at train.py(40)", where stacks were recorded around a host event. Otherwise empty.
  std::string line_text(EvidenceEvent at) const;

 private:
  Scenario base_;
  std::int64_t base_ns_ = 0;
  std::optional<Scenario> cured_;
  std::int64_t cured_ns_ = 0;
  Stage<MeanRuns> mean_runs_;
};

// In the order in which they are looked for: the narrow causes before those that hold them too.
// A new kind of finding is one more function in the file of one of these.

void find_late_starts(FindingSearch& search);
void find_host_pauses(FindingSearch& search);
void find_slow_ranks(FindingSearch& search);
void find_host_limits(FindingSearch& search);
void find_hidden_slow_ranks(FindingSearch& search);
void find_slow_communication(FindingSearch& search);
void add_predictions(FindingSearch& search);

}  // namespace weft::analysis
