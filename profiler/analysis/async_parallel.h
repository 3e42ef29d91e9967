#pragma once

#include <cstdint>
#include <vector>

#include "profiler/analysis/work.h"

namespace weft::analysis {

/// Whether it is the host range of one of PyTorch's fused matmul collectives.
bool is_async_parallel_range(const model::Label& label);

/// A fused op moves data with plain copies and joins the ranks with small kernels. Their names do
/// not make them communication; the range that launched them does.
class AsyncParallel {
 public:
  AsyncParallel(const model::LabelTable& labels, const std::vector<LabelVerdicts>& verdicts);

  void mark_communication(const model::Rank& rank, RankWork& work) const;

 private:
  enum class Part : std::uint8_t {
    kNone,
    kFusedRange,
    kTransferRange,  ///< weft's own, around one copy from a peer.
    kPeerCopy,
    kDeviceCopy,
    kBarrier,
  };

  static Part part_of(const model::Label& label, const LabelVerdicts& verdicts);

  const model::LabelTable& labels_;
  std::vector<Part> parts_;
  bool has_ranges_ = false;
};

}  // namespace weft::analysis
