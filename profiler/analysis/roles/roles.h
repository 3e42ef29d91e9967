#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "storage/model/ops.h"
#include "storage/model/run.h"

/// What names and categories mean. It is worked out once for each label, so that no later stage
/// reads either.
namespace weft::analysis {

using model::Op;

/// What an event is to the figures.
enum class Work : std::uint8_t {
  kNone,  ///< Annotations, launches, waits, flows.
  kCompute,
  kCommunication,
  kLocalCopy,  ///< Counts towards the span, and hides nothing.
  kUnknown,    ///< A CUDA graph whose kernels were not recorded. It hides nothing either.
};

/// "compute", "communication", "copy", "unknown" or "none".
const char* work_name(Work work);

/// What events are, and why.
struct Verdict {
  Work work = Work::kNone;
  std::string rule;
  bool by_user = false;
};

enum class Category : std::uint8_t {
  kOther,
  kNone,  ///< The event states none.
  kKernel,
  kCopy,
  kXla,
  kMtia,
  kDeviceRange,  ///< A host range, drawn again on the streams that it launched work on.
  kDeviceSync,   ///< A wait, drawn on a stream.
  kCapture,      ///< The profiler's own span.
  kRuntime,      ///< A call of CUDA's or HIP's.
  kOperator,     ///< One of PyTorch's.
  kPython,
  // weft's own ranges come last.
  kWeftCall,
  kWeftComm,
  kWeftCompute,
  kWeftCopy,
  kWeftWait,
};

/// What a name tells. roles.cpp has the names.
enum class Tag : std::uint8_t {
  // On the host.
  kCollectiveOperator,  ///< c10d::allreduce_ and the like.
  kFunctionalCollective,
  kParamComms,
  kHostCollective,  ///< PyTorch's range around a call that runs on the host: "gloo:all_reduce".
  kPostedMessage,   ///< One of those that stays open until the caller waits. It may compute
                    ///< meanwhile.
  kBackendRange,    ///< PyTorch's range around a call that is launched on a device:
                    ///< "nccl:all_reduce".
  kMessageBatch,    ///< The one of those that launches a batch of sends and receives.
  kNcclGroupStart,
  kNcclGroupEnd,
  kFusedRange,  ///< One of PyTorch's fused matmul collectives.
  kSymmetricOperator,
  kGradientHook,  ///< DDP reduces a bucket from the hook of its last gradient.
  kModule,
  kProfilerStep,
  kCaptureStart,
  kHostSync,
  kDeviceSync,  ///< A host sync that waits for all streams.
  kStreamWait,
  kStreamWaitCall,  ///< It asks for a stream wait, and names neither stream.
  kDataLoader,
  kGarbageCollection,
  kOptimizerStep,
  kDdpForward,
  kBackward,
  kFsdp,
  kSourceLine,    ///< A frame of Python's, with its file and line.
  kLibraryLine,   ///< One of those that is not the user's.
  kGemmOperator,  ///< Its args have the shapes.
  kBiasFirst,     ///< A GEMM operator whose first input is the bias.
  kMemorySample,
  kNamedAsOp,  ///< A range of weft's whose whole name is Role::op.
  kTransfer,   ///< weft's range around one copy from a peer.
  kResultWait,
  kInSplit,
  kOutSplit,
  // On a device.
  kMemcpy,
  kPeerCopy,
  kDeviceCopy,
  kCopyToHost,
  kBarrier,
  kTorchKernel,  ///< Those that flatten and check a collective's tensors are among them.
  kCclKernel,    ///< Of NCCL or a library like it, and not a custom all-reduce.
  kAsyncStart,   ///< XLA splits an asynchronous collective in two ops.
  kAsyncDone,
  // On either.
  kNccl,
  kGemm,
};

struct Role {
  Category category = Category::kOther;
  bool is_slice = false;
  Op op = Op::kUnknown;    ///< What the name says, if the events can be part of a call.
  std::uint64_t tags = 0;  ///< A bit for each Tag.
  /// What the events are on a rank that is measured on its device, or on its host. At most one is
  /// set, and neither where no rule could make them work.
  std::optional<Verdict> device;
  std::optional<Verdict> host;
  bool is_device_work = false;  ///< Even if a user's rule ignores it: that changes no basis.

  bool is(Tag tag) const { return ((tags >> static_cast<unsigned>(tag)) & 1U) != 0; }
  bool is_wefts() const { return category >= Category::kWeftCall; }
  /// A slice of the host's, and not the device's copy of one, which has the same name.
  bool is_range() const { return is_slice && category != Category::kDeviceRange; }
};

/// By LabelId.
using Roles = std::vector<Role>;

/// Follows the user's rules that the run carries.
Roles find_roles(const model::Run& run);

}  // namespace weft::analysis
