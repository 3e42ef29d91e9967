#pragma once

#include <cstddef>

namespace weft::kernels {

/// memcpy for data that another core has just written or will read. `rep movsb` is five times
/// slower than a vector loop on AMD Zen 3 at some alignments, and up to twice as fast on Zen 5.
void copy(void* to, const void* from, std::size_t bytes);

/// For a piece of an output that is too large for the caches: writing past them saves reading each
/// line from memory first.
void copy_past_cache(void* to, const void* from, std::size_t bytes);

}  // namespace weft::kernels
