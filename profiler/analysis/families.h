#pragma once

#include <optional>
#include <string_view>

namespace weft::analysis {

/// The library whose communication a device kernel or copy of this name is: "NCCL", "DeepEP", ...
std::optional<std::string_view> communication_family(std::string_view name);

}  // namespace weft::analysis
