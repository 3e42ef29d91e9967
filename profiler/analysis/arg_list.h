#pragma once

#include <string>
#include <utility>
#include <vector>

#include "storage/model/run.h"

namespace weft::analysis {

using ArgList = std::vector<std::pair<std::string, std::string>>;

/// An event's args as printable names and values, in the source's order. If they are damaged, one
/// entry says so or holds their raw text.
ArgList list_args(const model::Events& events, model::EventId event);

}  // namespace weft::analysis
