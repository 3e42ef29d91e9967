#pragma once

#include <map>

#include "profiler/analysis/ranks/rank_view.h"
#include "storage/model/process_ends.h"

/// The calls of weft's library and of NCCL, from their NVTX ranges in a recorded run.
namespace weft::hang {

enum class Outcome : std::uint8_t {
  kFinished,
  kQueued,  ///< For a GPU, and its kernel is not in the run: it may have finished or not.
  kOpen,    ///< Its range was open when its process ended.
  kFailed,  ///< The library gave it up.
};

struct RecordedCall {
  model::Op op = model::Op::kUnknown;
  /// Empty for a call that makes a communicator, and for all calls of an NCCL before 2.25.
  std::string communicator;
  std::optional<std::int64_t> sequence;  ///< weft numbers its calls.
  std::optional<std::int64_t> bytes;
  std::string dtype;
  std::string reduction;
  std::optional<std::int64_t> peer;  ///< Or the root, counted within the communicator.
  Outcome outcome = Outcome::kFinished;
  /// It starts when it was launched: for a call in one of NCCL's groups, when that ended.
  analysis::Interval time;
  bool is_nccls = false;
};

struct RecordedRank {
  std::vector<RecordedCall> calls;  ///< In the order of issue.
  std::optional<model::ProcessEnd> end;
  std::optional<std::int64_t> stop_ns;  ///< When it was told to stop.
  bool has_kernels = false;             ///< The capture has its GPU's work.
};

struct RecordedCommunicator {
  std::int64_t size = 0;
  std::map<std::int64_t, int> ranks;  ///< By their place in it. Some may be missing.
  std::int64_t first_ns = 0;          ///< When it is first mentioned.
};

struct RecordedJob {
  std::map<int, RecordedRank> ranks;  ///< Those that left a spool.
  std::map<std::string, RecordedCommunicator> communicators;
  std::int64_t world_size = 0;
};

/// Where no launcher numbered the processes, a rank is its place in the largest communicator.
RecordedJob read_recorded_job(const analysis::RankViews& views);

}  // namespace weft::hang
