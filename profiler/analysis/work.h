#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "profiler/analysis/intervals.h"
#include "storage/model/run.h"

namespace weft::analysis {

/// What an event is to the figures.
enum class Work : std::uint8_t {
  kNone,  ///< Annotations, launches, waits, flows.
  kCompute,
  kCommunication,
  kLocalCopy,  ///< Counts towards the span, and hides nothing.
  kUnknown,    ///< A CUDA graph whose kernels were not recorded. It hides nothing either.
};

/// "compute", "communication", "copy", "unknown" or "none".
const char* work_name(Work work);

/// Whose time a rank's figures measure: its device's, or its host's if it has no device work.
enum class Basis : std::uint8_t { kDevice, kHost };

const char* basis_name(Basis basis);

/// What events are, and why.
struct Verdict {
  Work work = Work::kNone;
  std::string rule;
  bool by_user = false;
};

/// What a label's events are under each basis. Empty where no rule could make them work.
struct LabelVerdicts {
  std::optional<Verdict> device;
  std::optional<Verdict> host;
  bool is_device_work = false;  ///< Even if a user's rule ignores it: that changes no basis.
};

/// One entry for each of run.labels.
std::vector<LabelVerdicts> judge_labels(const model::Run& run);

struct RankWork {
  Basis basis = Basis::kDevice;
  std::vector<Work> events;  ///< One for each event of the rank.
  /// Kernels that were launched early, and only waited for the communication before them on their
  /// stream: when that ended.
  std::unordered_map<model::EventId, std::int64_t> released_ns{};

  /// From the last work of one capture to the first of the next, when the profiler was off.
  IntervalSet unprofiled{};

  /// When an event did its work.
  Interval time_of(const model::Events& all, std::size_t event) const {
    Interval time = interval_of(all, event);
    if (released_ns.empty()) return time;
    const auto late = released_ns.find(static_cast<model::EventId>(event));
    if (late != released_ns.end()) time.start_ns = late->second;
    return time;
  }
};

/// By rank: whether it recorded nothing while another did. A rank without device work among ranks
/// with some has lost it, unless it communicates on the host.
std::vector<bool> find_empty_ranks(const std::vector<RankWork>& work);

/// One entry for each of run.ranks.
std::vector<RankWork> classify(const model::Run& run);

}  // namespace weft::analysis
