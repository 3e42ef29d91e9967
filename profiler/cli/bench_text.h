#pragma once

#include <optional>
#include <string>

#include "profiler/bench/benchmark.h"

namespace weft::cli {

/// A table in the manner of nccl-tests: every line but the rows starts with '#'.
std::string bench_text(const bench::Benchmark& benchmark);

/// "0.93", or "-" if it is unknown.
std::string efficiency_text(std::optional<double> efficiency);

}  // namespace weft::cli
