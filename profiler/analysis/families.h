#pragma once

#include <optional>
#include <string_view>

namespace weft::analysis {

/// The library whose communication a device kernel or copy of this name is: "NCCL", "DeepEP", ...
std::optional<std::string_view> communication_family(std::string_view name);

/// Whether XLA ops of this hlo_category communicate. "async-start" may be anything, and does not.
bool is_xla_collective(std::string_view hlo_category);

/// gloo draws these on the caller's thread until it waits, and it may compute meanwhile.
bool is_posted_message(std::string_view name);

/// PyTorch's range around a call that runs on the host: "gloo:all_reduce", "mpi:all_reduce".
bool is_host_collective(std::string_view name);
/// The same around one that is launched on a device: "nccl:all_reduce".
bool is_device_backend_range(std::string_view name);

}  // namespace weft::analysis
