
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "profiler/import/files/byte_source.h"
#include "storage/model/run.h"

/// The communication in one rank's PyTorch execution trace, as the file states it.
namespace weft::readers {

/// What a `record_param_comms` node or a `c10d::` operator was given.
struct CommArguments {
  std::string name;          ///< "all_to_allv", "wait", "c10d::alltoall_base_", ...
  bool is_operator = false;  ///< A `c10d::` node, which names no group.
  std::string dtype;         ///< In C++ spelling.
  std::int64_t element_bytes = 0;
  bool is_list = false;                  ///< Its input is a list of tensors.
  std::vector<std::int64_t> in_tensors;  ///< The elements of each.
  std::vector<std::int64_t> out_tensors;
  std::vector<std::int64_t> in_splits;  ///< In rows.
  std::vector<std::int64_t> out_splits;
  std::optional<std::int64_t> rank;  ///< Within the group: the root, the peer or else its own.
  std::string group;                 ///< A name, or in old traces an address. Empty if unstated.
  bool is_group_named = false;
  std::optional<std::int64_t> group_start;
  std::optional<std::int64_t> group_stride;
  std::optional<std::int64_t> group_size;
  bool is_async = false;  ///< False where the trace does not say.

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads a defaulted <=>.
  auto operator<=>(const CommArguments&) const = default;
};

struct CommNode {
  std::int64_t id = 0;
  std::int64_t parent = -1;
  std::int64_t sequence = -1;           ///< Ties a wait to its call.
  std::uint32_t arguments = 0;          ///< In ExecutionTrace::arguments.
  std::optional<bool> counts_messages;  ///< Whether `sequence` is the count of sends and receives.
};

struct ListedGroup {
  std::string name;
  std::string backend;
  std::vector<std::int64_t> ranks;  ///< Empty for the whole job.
  std::int64_t size = 0;
};

struct StepNode {
  std::int64_t id = 0;
  std::int32_t number = 0;
};

struct ExecutionTrace {
  std::vector<CommArguments> arguments;  ///< Each distinct set once.
  std::vector<CommNode> nodes;           ///< By id, which is the order of issue.
  std::vector<StepNode> steps;           ///< By id.
  std::vector<ListedGroup> groups;
  std::vector<model::Warning> warnings;
};

/// Looks at the content without consuming it.
bool holds_execution_trace(ByteSource& source);

/// Holds one node at a time. Every schema is known by the shape of its nodes. Throws BadFile.
ExecutionTrace read_execution_trace(ByteSource& source);

}  // namespace weft::readers
