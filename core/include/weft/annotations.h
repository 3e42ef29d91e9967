#pragma once

#include "weft/nvtx_payload.h"

/// weft's NVTX ranges. They cost nothing unless a tool such as weft or Nsight Systems records them.
namespace weft {

/// Silences the ranges of this process, or turns them on again: for timing under a profiler.
void set_annotations_enabled(bool enabled);

/// Names the calling thread for profilers.
void name_thread(const char* name);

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
