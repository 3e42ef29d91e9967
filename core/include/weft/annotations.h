#pragma once

#include "weft/nvtx_payload.h"

/// weft's NVTX ranges. They cost nothing unless a tool such as weft or Nsight Systems records them.
namespace weft {

/// Silences the ranges of this process, or turns them on again: for timing under a profiler.
void set_annotations_enabled(bool enabled);

/// Names the calling thread for profilers.
void name_thread(const char* name);

/// One range of a call, as NVTX would get it. A mark has no length.
struct FinishedRange {
  const char* name = "";  ///< Valid only while the observer runs.
  nvtx::Category category = nvtx::Category::kCall;
  nvtx::Payload payload;
  std::int64_t start_ns = 0;  ///< Since 1970.
  std::int64_t end_ns = 0;
};

using RangeObserver = void (*)(const FinishedRange& range);

/// For profilers that do not read NVTX. From now on `observer` gets each range of this process's
/// calls as it ends, on the thread that ran it, and must not throw. Null ends that.
void set_range_observer(RangeObserver observer);

/// Marks a scope of the caller's own work. As kCompute, it counts as hiding communication.
class Annotation {
 public:
  explicit Annotation(const char* name, nvtx::Category category = nvtx::Category::kCall);
  Annotation(const Annotation&) = delete;
  Annotation& operator=(const Annotation&) = delete;
  ~Annotation();

 private:
  bool pushed_;
};

}  // namespace weft
