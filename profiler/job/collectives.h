#pragma once

#include <string_view>
#include <vector>

#include "profiler/job/memory.h"
#include "weft/collectives.h"

/// The library's plain ops: how each is called, and what it should leave in its output.
namespace weft::job {

struct Operands;

/// Where an op's data goes.
enum class Flow : std::uint8_t {
  kAllReduce,
  kReduceToRoot,
  kReduceScatter,
  kAllGather,
  kGatherToRoot,
  kScatterFromRoot,
  kAllToAll,
  kBroadcast,
  kRing,  ///< To the next rank, and from the one before.
  kSend,
  kRecv,
  kNone,
};

/// Its output has a part from each rank.
constexpr bool gathers(Flow flow) {
  return flow == Flow::kAllGather || flow == Flow::kGatherToRoot;
}
/// Its input has a part for each rank.
constexpr bool scatters(Flow flow) {
  return flow == Flow::kReduceScatter || flow == Flow::kScatterFromRoot;
}

constexpr bool has_root(Flow flow) {
  return flow == Flow::kBroadcast || flow == Flow::kReduceToRoot || flow == Flow::kGatherToRoot ||
         flow == Flow::kScatterFromRoot;
}

constexpr bool has_part_for_each_rank(Flow flow) {
  return gathers(flow) || scatters(flow) || flow == Flow::kAllToAll;
}

struct Collective {
  const char* name;
  Flow flow;
  void (*call)(Communicator& comm, const Operands& operands, Stream* stream);
  bool takes_lists = false;  ///< It reads Operands::ins and outs.

  bool reduces() const { return flow <= Flow::kReduceScatter; }
};

std::span<const Collective> collectives();
const Collective& find_collective(std::string_view name);

/// busbw / algbw as in nccl-tests, which is also the share of the larger buffer that a rank sends.
double bus_factor(Flow flow, int ranks);

/// One rank's arguments for one call.
struct Operands {
  const Collective* collective = nullptr;
  Buffer in;
  Buffer out;
  ReduceOp reduce_op = ReduceOp::kSum;
  int peer = -1;  ///< The root, or the other end.
  /// Elements for each rank of an all-to-all, or in each buffer of a list. Empty for equal parts.
  std::vector<std::size_t> in_parts;
  std::vector<std::size_t> out_parts;
  std::vector<ConstBuffer> ins;
  std::vector<Buffer> outs;
  AllReduceAlgorithm algorithm = AllReduceAlgorithm::kAuto;

  /// If the op takes lists, makes them the parts of `in` and `out`, from their start or their end.
  void cut_lists(bool backwards = false);
  /// Writes the inputs, and spoils the output. All ranks of the call use the same seed.
  void fill(Memory& memory, const Communicator& comm, std::uint64_t seed) const;
  /// Elements that are wrong, after fill() and the call.
  std::int64_t count_wrong(const Memory& memory, const Communicator& comm,
                           std::uint64_t seed) const;
};

}  // namespace weft::job
