#pragma once

#include <optional>
#include <span>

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
  std::optional<ConstBuffer> bias{};
  AllReduceAlgorithm algorithm = AllReduceAlgorithm::kAuto;
};

/// `out` may be `in`.
void all_reduce(Communicator& comm, ConstBuffer in, Buffer out,
                const AllReduceOptions& options = {}, Stream* stream = nullptr);
inline void all_reduce(Communicator& comm, ConstBuffer in, Buffer out, ReduceOp op,
                       Stream* stream = nullptr) {
  all_reduce(comm, in, out, AllReduceOptions{.op = op}, stream);
}

/// Reduces a list of buffers of any sizes as one collective. outs[i] may be ins[i].
void all_reduce_coalesced(Communicator& comm, std::span<const ConstBuffer> ins,
                          std::span<const Buffer> outs, ReduceOp op = ReduceOp::kSum,
                          Stream* stream = nullptr);
void all_reduce_coalesced(Communicator& comm, std::span<const Buffer> buffers,
                          ReduceOp op = ReduceOp::kSum, Stream* stream = nullptr);

/// `out` is every rank's `in`, in rank order. `in` may be this rank's part of `out`.
void all_gather(Communicator& comm, ConstBuffer in, Buffer out, Stream* stream = nullptr);

/// Rank r gets part r of the reduction of `in`. `out` may be this rank's part of `in`.
void reduce_scatter(Communicator& comm, ConstBuffer in, Buffer out, ReduceOp op = ReduceOp::kSum,
                    Stream* stream = nullptr);

/// Every `out` becomes the root's `in`, which may be its `out`. Other ranks' `in` is ignored.
void broadcast(Communicator& comm, ConstBuffer in, Buffer out, int root, Stream* stream = nullptr);

/// The root's `out`, which may be its `in`, gets the reduction. Other ranks' `out` is ignored.
void reduce(Communicator& comm, ConstBuffer in, Buffer out, int root, ReduceOp op = ReduceOp::kSum,
            Stream* stream = nullptr);

/// The root's `out` is every rank's `in`, in rank order, and its `in` may be its part of `out`.
/// Other ranks' `out` is ignored.
void gather(Communicator& comm, ConstBuffer in, Buffer out, int root, Stream* stream = nullptr);
/// The same with a buffer for each rank.
void gather_list(Communicator& comm, ConstBuffer in, std::span<const Buffer> outs, int root,
                 Stream* stream = nullptr);

/// Rank r gets part r of the root's `in`. The root's `out` may be its part of `in`. Other ranks'
/// `in` is ignored.
void scatter(Communicator& comm, ConstBuffer in, Buffer out, int root, Stream* stream = nullptr);
/// The same with a buffer for each rank.
void scatter_list(Communicator& comm, std::span<const ConstBuffer> ins, Buffer out, int root,
                  Stream* stream = nullptr);

/// ins[j] goes to rank j, and outs[j] comes from it. Each entry has its own size, which may be 0.
/// Inputs may overlap outputs in any way, at the cost of a copy.
void all_to_all(Communicator& comm, std::span<const ConstBuffer> ins, std::span<const Buffer> outs,
                Stream* stream = nullptr);

/// How many rows go to each rank, and come from it. An empty list means equal parts.
struct Splits {
  std::span<const std::size_t> in_rows{};
  std::span<const std::size_t> out_rows{};
  std::size_t row_elements = 1;
};

/// all_to_all of the consecutive parts of two buffers. `out` may overlap `in`.
void all_to_all_single(Communicator& comm, ConstBuffer in, Buffer out, const Splits& splits = {},
                       Stream* stream = nullptr);

void barrier(Communicator& comm, Stream* stream = nullptr);

}  // namespace weft
