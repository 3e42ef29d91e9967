#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <cstdint>
#include <vector>

namespace weft::model {

/// reserve() for a column that is about to be filled. It asks for huge pages, because faulting in
/// small ones costs more than the filling. A system that refuses is only slower.
template <typename Number>
void reserve_column(std::vector<Number>& column, std::size_t count) {
  constexpr std::size_t kHugePageBytes = 2 << 20;
  column.reserve(count);
  const std::size_t bytes = count * sizeof(Number);
  const std::size_t lead = (0 - reinterpret_cast<std::uintptr_t>(column.data())) % kHugePageBytes;
  if (bytes < lead + kHugePageBytes) return;
  madvise(reinterpret_cast<char*>(column.data()) + lead,
          (bytes - lead) / kHugePageBytes * kHugePageBytes, MADV_HUGEPAGE);
}

}  // namespace weft::model
