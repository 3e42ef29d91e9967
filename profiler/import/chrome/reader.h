
#pragma once

#include "profiler/import/files/byte_source.h"
#include "storage/model/run.h"

namespace weft::readers {

struct ReadOptions {
  std::size_t threads = 1;
  std::size_t piece_bytes = 1 << 20;  ///< The result does not depend on it.
  std::uint64_t expected_bytes = 0;   ///< A hint, to take memory once; 0 if unknown.
};

/// Reads Chrome trace events, as PyTorch's profiler (Kineto) and others write them, as a run of one
/// rank per document. Throws BadFile.
model::Run read_kineto(ByteSource& source, const ReadOptions& options = {});

}  // namespace weft::readers
