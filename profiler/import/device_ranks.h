#pragma once

#include "storage/model/run.h"

/// A rank is one device. These find the devices in a file that holds several.
namespace weft::readers {

/// For ranks with the attributes "process" and "device". A process that only touches a device is no
/// rank there: those events join the rank of its own device. Returns whether any did.
bool fold_stray_ranks(model::Run& run);

/// Splits each rank of a Kineto run that was merged from several, or that drives several devices.
void split_device_ranks(model::Run& run);

/// "4000" of "[TP01] 4000", which is how SGLang's merged file writes a process.
std::string_view unmerged_process_id(std::string_view id);

}  // namespace weft::readers
