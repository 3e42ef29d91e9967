#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "storage/model/ops.h"

/// Checks the ranks of a job against each other, given only their lists of calls.
namespace weft::calls {

using model::Op;

inline constexpr std::uint32_t kNoIndex = std::numeric_limits<std::uint32_t>::max();

/// What a rank passed to a collective, a send or a receive.
struct Arguments {
  Op op = Op::kUnknown;
  std::string dtype;                 ///< In any spelling, if all ranks use the same.
  std::string reduction;             ///< "sum", ... Empty if the source has none.
  std::uint32_t group = 0;           ///< In the job's list of groups.
  std::optional<std::int64_t> peer;  ///< The other end, or the root, counted within the group.
  std::int64_t in_elems = 0;
  std::int64_t out_elems = 0;
  /// Elements for each member of an all-to-all, or in each buffer of a coalesced call. May be
  /// empty.
  std::vector<std::int64_t> in_splits;
  std::vector<std::int64_t> out_splits;
  bool is_stated = true;  ///< If not, only the group is known, and it agrees with any collective.
};

enum class FaultKind : std::uint8_t {
  // The ranks disagree on:
  kOp,
  kType,
  kSize,
  kRoot,
  kReduction,
  kSplits,  ///< What one member of an all-to-all sends is not what another expects.
  // A rank waits for good:
  kNeverJoined,
  kUnmatchedMessage,
  kDeadlock,
};

/// The first thing, splits aside, that keeps two ranks' calls from being one collective or message.
std::optional<FaultKind> disagreement(const Arguments& a, const Arguments& b);

/// The rank's place among a group's members.
std::optional<int> position_in(std::span<const int> members, int rank);

/// It stops growing past any real size, so that it cannot overflow.
std::int64_t total_of(std::span<const std::int64_t> splits);

/// PyTorch's splits count rows of the first dimension. Makes them count elements, or returns false
/// if the rows do not divide the tensor.
bool rows_to_elements(std::span<std::int64_t> splits, std::int64_t elements);

}  // namespace weft::calls
