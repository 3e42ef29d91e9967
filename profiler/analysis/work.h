#pragma once

#include <cstdint>
#include <vector>

#include "storage/model/run.h"

namespace weft::analysis {

/// What an event is to the figures.
enum class Work : std::uint8_t {
  kNone,  ///< Annotations, launches, waits, flows.
  kCompute,
  kCommunication,
  kLocalCopy,  ///< Counts towards the span, and hides nothing.
};

/// "compute", "communication", "copy" or "none".
const char* work_name(Work work);

/// Whose time a rank's figures measure: its device's, or its host's if it has no device work.
enum class Basis : std::uint8_t { kDevice, kHost };

const char* basis_name(Basis basis);

struct RankWork {
  Basis basis = Basis::kDevice;
  std::vector<Work> events;  ///< One for each event of the rank.
};

/// One entry for each of run.ranks.
std::vector<RankWork> classify(const model::Run& run);

}  // namespace weft::analysis
