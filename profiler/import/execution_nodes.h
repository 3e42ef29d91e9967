#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "profiler/import/execution_trace.h"
#include "profiler/import/loose_json.h"

/// What one node of an execution trace says. These throw BadFile, naming the node.
namespace weft::readers {

/// Empty for a node that is no call or wait. Fills in all of `place` but its `arguments`.
std::optional<CommArguments> read_comm_node(const LooseJson& node, CommNode& place);

/// Adds the groups of a `## process_group:init ##` node, whose `text` it takes too because old
/// versions did not escape the list. Returns false if the list is cut off.
bool read_group_node(const LooseJson& node, std::string_view text,
                     std::vector<ListedGroup>& groups);

}  // namespace weft::readers
