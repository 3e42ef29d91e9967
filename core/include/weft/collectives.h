#pragma once

#include <optional>

#include "weft/buffer.h"
#include "weft/communicator.h"
#include "weft/stream.h"

/// All ranks make the same calls in the same order. Without a stream a call blocks; with one it is
/// queued, and its buffers must live until it finishes. A call's buffers share one type and device,
/// and overlap only where it says so; otherwise it throws Error(kInvalidArgument) and does nothing.
namespace weft {

/// All give the same bits.
enum class AllReduceAlgorithm : std::uint8_t {
  kAuto,
  kOneShot,   ///< Each rank reduces everything: fewest steps.
  kTwoShot,   ///< Each rank reduces a slice and then shares it: fewest bytes.
  kPipeline,  ///< Two-shot in chunks, sharing one while the next is reduced.
};

struct AllReduceOptions {
  ReduceOp op = ReduceOp::kSum;
  /// Added once to the result. All ranks pass the same values.
  std::optional<ConstBuffer> bias;
  AllReduceAlgorithm algorithm = AllReduceAlgorithm::kAuto;
};

/// `out` may be `in`.
void all_reduce(Communicator& comm, ConstBuffer in, Buffer out,
                const AllReduceOptions& options = {}, Stream* stream = nullptr);

/// `out` is every rank's `in`, in rank order. `in` may be this rank's part of `out`.
void all_gather(Communicator& comm, ConstBuffer in, Buffer out, Stream* stream = nullptr);

/// Rank r gets part r of the reduction of `in`. `out` may be this rank's part of `in`.
void reduce_scatter(Communicator& comm, ConstBuffer in, Buffer out, ReduceOp op = ReduceOp::kSum,
                    Stream* stream = nullptr);

void barrier(Communicator& comm, Stream* stream = nullptr);

}  // namespace weft
