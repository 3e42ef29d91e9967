#pragma once

#include <cstdint>

#include "storage/model/run.h"

/// A rank is one device. These find the devices in a file that holds several.
namespace weft::readers {

/// The category of kernels that a rank runs on another rank's device. They count as no work.
inline constexpr const char* kStrayKernel = "stray_kernel";

/// Whether a device gets so little of a process's kernel time that it is only touched in passing,
/// as GPU 0 is before the process picks its own.
bool is_stray_device(double kernel_ns, double busiest_ns);

/// Gives the kernels on `rank`'s marked tracks the category kStrayKernel.
void mark_stray_kernels(model::Rank& rank, const std::vector<bool>& is_stray, model::Run& run);

/// Splits each rank of a Kineto run that was merged from several, or that drives several devices.
void split_device_ranks(model::Run& run);

/// "4000" of "[TP01] 4000", which is how SGLang's merged file writes a process.
std::string_view unmerged_process_id(std::string_view id);

}  // namespace weft::readers
