#pragma once

#include <filesystem>

#include "profiler/tables/whatif.h"

namespace weft::writers {

/// export_run() for `run`, which is the labelled_prediction() of `what_if`.
void export_prediction(const tables::WhatIf& what_if, const model::Run& run,
                       const std::filesystem::path& file);

}  // namespace weft::writers
