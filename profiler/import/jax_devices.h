#pragma once

#include "storage/model/run.h"

namespace weft::readers {

/// If `run` was read from a JAX trace, makes a rank of each device and gives its work categories:
/// Kineto's on a GPU, and "xla:" and the hlo_category on a TPU. Any other run comes back as it is.
model::Run split_jax_devices(model::Run run);

}  // namespace weft::readers
