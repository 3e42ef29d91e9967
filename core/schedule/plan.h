#pragma once

#include <cstdint>
#include <vector>

#include "weft/fused.h"

/// A fused op as plain data. Each rank's share of the rows is a *block*, cut into *chunks*. A
/// *plan* lists what one rank does on its two streams, and a *schedule* is the plans of all ranks.
namespace weft::core {

/// The memory that a plan touches, counted in rows. The op decides how wide the rows are.
enum class Space : std::uint8_t {
  kInput,
  kShared,    ///< Symmetric: peers pull from it, and the next call uses it again.
  kOutgoing,  ///< Products waiting to be sent.
  kIncoming,  ///< One block from each rank.
  kOutput,
};
inline constexpr std::size_t kSpaces = 5;

struct Rows {
  Space space = Space::kInput;
  std::int64_t first = 0;
  std::int64_t count = 0;
};

enum class Action : std::uint8_t {
  kAgree,     ///< Checks that all ranks make this call. It orders nothing.
  kCopy,      ///< `from` to `to`.
  kPull,      ///< `from` on `peer` to `to` here.
  kExchange,  ///< Sends `from` to `destination` while it receives `to` from `peer`.
  kCompute,   ///< Reads `from` and writes `to`: the op's GEMM or attention.
  kReduce,    ///< Combines the blocks of `from` into `to`.
  kSignal,    ///< Releases one kWait on `peer` for this rank and `channel`.
  kWait,
  kRecord,  ///< Releases the kAwait on the other stream for the event numbered `channel`.
  kAwait,
};

inline constexpr int kMainStream = 0;
inline constexpr int kSideStream = 1;

/// Channels below kMaxChunks say that this chunk is ready.
inline constexpr int kPulledChannel = kMaxChunks;
inline constexpr int kPlanChannels = kPulledChannel + 1;

struct Step {
  Action action = Action::kCompute;
  int stream = kMainStream;
  Rows from;
  Rows to;
  int peer = -1;
  int destination = -1;
  int channel = 0;
  int chunk = -1;  ///< Numbered through all blocks.
};

struct Plan {
  /// In an order in which a single thread may queue them: a kRecord precedes its kAwait.
  std::vector<Step> steps;
  int events = 0;

  /// The rows that `space` must have.
  std::int64_t rows_of(Space space) const;
};

enum class StreamLayout : std::uint8_t {
  kComputeAndTransfer,  ///< One stream for each.
  kAlternating,         ///< Both streams do both, so that one GEMM fills the tail of another.
};

enum class Transport : std::uint8_t { kPull, kSendRecv };

struct PlanShape {
  int rank = 0;
  int ranks = 1;
  std::int64_t block_rows = 0;
  int chunks = 1;
  Transport transport = Transport::kPull;
  /// Send and receive keep their order, so kSendRecv always has one stream for each.
  StreamLayout layout = StreamLayout::kComputeAndTransfer;
};

/// kInput is one block; kIncoming and kOutput have one for each rank. The own block never reaches
/// kIncoming.
Plan plan_all_gather_matmul(const PlanShape& shape);

/// kInput and kIncoming have a block for each rank; kOutput is one.
Plan plan_matmul_reduce_scatter(const PlanShape& shape);

/// The ring of pass-Q decode, with a row for each token and the spaces of the gather. It always
/// sends and receives whole blocks, and a step's `chunk` is the rank that owns its queries.
Plan plan_pass_q(const PlanShape& shape);

}  // namespace weft::core
