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
  kShared,    ///< Symmetric: peers read or write it, and the next call uses it again.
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
  kBarrier,   ///< Checks that too, and waits for every rank's stream to get here.
  kCopy,      ///< `from` to `to`.
  kPull,      ///< `from` on `peer` to `to` here.
  kPush,      ///< `from` here to `to` on `peer`.
  kExchange,  ///< Sends `from` to `destination` while it receives `to` from `peer`.
  kCompute,   ///< Reads `from` and writes `to`: the op's GEMM or attention.
  kReduce,    ///< Combines the blocks of `from` into `to`.
  kRecord,    ///< Releases the kAwait on the other stream that has the same `event`.
  kAwait,
};

inline constexpr int kMainStream = 0;
inline constexpr int kSideStream = 1;

struct Step {
  Action action = Action::kCompute;
  int stream = kMainStream;
  Rows from;
  Rows to;
  int peer = -1;
  int destination = -1;
  int event = 0;
  int chunk = -1;               ///< Numbered through all blocks.
  bool is_for_overlap = false;  ///< The result would be right without it.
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

/// A GPU's GEMM takes every SM, so only a copy engine can work beside it. kPeerCopy therefore has
/// nothing but copies between its GEMMs, and the ranks meet before the first and after the last.
enum class Transport : std::uint8_t { kPeerCopy, kSendRecv };

struct PlanShape {
  int rank = 0;
  int ranks = 1;
  std::int64_t block_rows = 0;
  int chunks = 1;
  Transport transport = Transport::kPeerCopy;
  /// Send and receive keep their order, so kSendRecv always has one stream for each.
  StreamLayout layout = StreamLayout::kComputeAndTransfer;
  bool accumulates = false;  ///< The GEMMs add to one result, so they must take turns.
};

/// kInput is one block; kIncoming and kOutput have one for each rank. The own block never reaches
/// kIncoming.
Plan plan_all_gather_matmul(const PlanShape& shape);

/// kInput has a block for each rank; kOutput is one. Products gather in kShared, or with kSendRecv
/// in kIncoming.
Plan plan_matmul_reduce_scatter(const PlanShape& shape);

/// The ring of pass-Q decode, with a row for each token and the spaces of the gather. It always
/// sends and receives whole blocks, and a step's `chunk` is the rank that owns its queries.
Plan plan_pass_q(const PlanShape& shape);

}  // namespace weft::core
