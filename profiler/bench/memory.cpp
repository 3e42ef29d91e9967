#include "profiler/bench/memory.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "storage/model/text.h"
#include "weft/error.h"
#include "weft/symmetric.h"

namespace weft::bench {

Memory::Memory(Communicator& comm, std::size_t count, DType dtype, bool symmetric) {
  count = std::max<std::size_t>(count, 1);
  if (symmetric) {
    const auto shared = std::make_shared<SymmetricBuffer>(comm, count, dtype);
    buffer_ = shared->local();
    owner_ = shared;
    return;
  }
  constexpr std::size_t kPageBytes = 4096;
  buffer_ = {nullptr, count, dtype};
  if (posix_memalign(&buffer_.data, kPageBytes, buffer_.bytes()) != 0) {
    throw Error(ErrorCode::kSystem,
                fmt::format("rank {} has no memory for a buffer of {}. Ask for a smaller size, or "
                            "check `ulimit -v`.",
                            comm.rank(), model::format_bytes(std::int64_t(buffer_.bytes()))));
  }
  owner_.reset(buffer_.data, std::free);
  std::memset(buffer_.data, 0, buffer_.bytes());
}

}  // namespace weft::bench
