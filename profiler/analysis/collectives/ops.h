#pragma once

#include <optional>
#include <string_view>

/// weft's spellings of ops and types, and what follows from them. All results are static text.
namespace weft::analysis {

inline constexpr std::string_view kUnknownOp = "unknown";

/// The op that a kernel, range or operator is named after, in any library's spelling. Empty if
/// none.
std::string_view op_in_name(std::string_view name);

/// One name for the variants that a trace may not tell apart, such as the two all-to-alls.
std::string_view op_family(std::string_view op);

/// Not every member of the group takes part.
bool is_message_op(std::string_view op);
/// No rank can finish it before all have started.
bool is_synchronising_op(std::string_view op);
/// Every rank passes the same size.
bool has_common_size(std::string_view op);
/// It has a peer or a root.
bool has_peer(std::string_view op);

/// nccl-tests' ratio of bus to algorithm bandwidth. Empty if that needs a size that is not known.
std::optional<double> bus_factor(std::string_view op, std::optional<int> ranks);

struct ElementType {
  std::string_view name;
  int bytes = 0;
};

/// Takes the spellings of weft, PyTorch, C++ and XLA.
std::optional<ElementType> element_type(std::string_view spelling);

}  // namespace weft::analysis
