#pragma once

#include <cstdint>
#include <fstream>
#include <mutex>
#include <span>
#include <vector>

#include "storage/model/temporary.h"

namespace weft::system {

/// Holds bytes under $TMPDIR that would not fit in memory. Any thread may call. Failure is
/// Error(kSystem).
class ScratchFile {
 public:
  struct Extent {
    std::int64_t offset = 0;
    std::int64_t size = 0;
  };

  Extent append(std::span<const unsigned char> bytes);
  std::vector<unsigned char> read(Extent extent);

 private:
  void check() const;

  model::Temporary folder_{model::make_temporary_folder()};
  std::mutex mutex_;
  std::fstream file_{folder_.path() / "scratch",
                     std::ios::in | std::ios::out | std::ios::trunc | std::ios::binary};
  std::int64_t size_ = 0;
};

}  // namespace weft::system
