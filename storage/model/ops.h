#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

/// Communication ops and element types, and what follows from them.
namespace weft::model {

enum class Op : std::uint8_t {
  kUnknown,
  kAllGather,
  kAllGatherCoalesced,
  kAllGatherMatmul,
  kAllReduce,
  kAllReduceCoalesced,
  kAllToAll,
  kAllToAllSingle,
  kAllocate,
  kBarrier,
  kBroadcast,
  kConnect,
  kGather,
  kMatmulReduceScatter,
  kPassQDecode,
  kPeerCopy,
  kRecv,
  kReduce,
  kReduceScatter,
  kReduceScatterCoalesced,
  kScatter,
  kSend,
  kSendRecv,  ///< A batch of messages.
  kSignal,
  kSplit,
  kWaitSignal,
};

struct OpTraits {
  Op op = Op::kUnknown;
  const char* name = "";  ///< As in `weft bench`, JSON and SQL.
  /// One op for the variants that a trace may not tell apart, such as the two all-to-alls.
  Op family = op;
  bool is_message = false;    ///< Not every member of the group takes part.
  bool synchronises = false;  ///< No rank can finish it before all have started.
  bool has_peer = false;      ///< Or a root.
  bool sizes_differ = false;  ///< Ranks may pass different sizes.
  bool in_place = false;      ///< It has one buffer, not an input and an output.
  bool gathers = false;       ///< Its output holds the input of every rank.
  bool scatters = false;      ///< Its output is one rank's part of the input.
  bool reduces = false;
  bool is_fused = false;  ///< With a GEMM.
  int passes = 1;         ///< How often the data goes round the ranks.
};

const OpTraits& traits(Op op);
inline const char* op_name(Op op) { return traits(op).name; }
inline Op op_family(Op op) { return traits(op).family; }

/// The op with exactly this name, or kUnknown.
Op op_named(std::string_view name);

/// The op that a kernel, range or operator is named after, in any library's spelling, or kUnknown.
Op op_in_name(std::string_view name);

/// nccl-tests' ratio of bus to algorithm bandwidth. Empty if that needs a size that is not known.
std::optional<double> bus_factor(Op op, std::optional<int> ranks);

struct ElementType {
  std::string_view name;
  int bytes = 0;
};

/// Takes the spellings of weft, PyTorch, C++ and XLA.
std::optional<ElementType> element_type(std::string_view spelling);

}  // namespace weft::model
