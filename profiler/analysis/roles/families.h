#pragma once

#include <optional>
#include <string_view>

namespace weft::analysis {

/// The library whose communication a device kernel or copy of this name is: "NCCL", "DeepEP", ...
std::optional<std::string_view> communication_family(std::string_view name);

/// Whether XLA ops of this hlo_category communicate. "async-start" may be anything, and does not.
bool is_xla_collective(std::string_view hlo_category);

}  // namespace weft::analysis
