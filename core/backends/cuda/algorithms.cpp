#include "core/backends/cuda/algorithms.h"

#include <algorithm>

namespace weft::core::p2p {

using kernels::cuda::Exchange;
using kernels::cuda::kStageBytes;
using kernels::cuda::Round;

namespace {

constexpr std::size_t kPartAlignment = 256;  // As cudaMalloc's.

const void* advanced(const void* data, std::size_t bytes) {
  return data != nullptr ? static_cast<const std::byte*>(data) + bytes : nullptr;
}

void* advanced(void* data, std::size_t bytes) {
  return const_cast<void*>(advanced(static_cast<const void*>(data), bytes));
}

// The size of each part of a stage that is cut into one for each rank.
std::size_t part_of_stage(int ranks) {
  return kStageBytes / ranks / kPartAlignment * kPartAlignment;
}

// Runs the round that fill(round, first, bytes) describes, for each piece of `total` bytes.
template <typename Fill>
void in_rounds(const Peers& peers, const CallInfo& call, std::size_t total, std::size_t most,
               const Fill& fill) {
  std::size_t first = 0;
  do {
    const std::size_t bytes = std::min(most, total - first);
    Round round{.part_bytes = bytes};
    fill(round, first, bytes);
    run_round(peers, round, call.stream);
    first += bytes;
  } while (first < total);
}

}  // namespace

void all_reduce_one_shot(const Peers& peers, const CallInfo& call, ConstBuffer in, Buffer out,
                         const void* bias) {
  in_rounds(peers, call, in.bytes(), kStageBytes,
            [&](Round& round, std::size_t first, std::size_t bytes) {
              round.puts[0] = {advanced(in.data, first), 0, bytes};
              if (out.count == 0) return;
              round.reduce = {advanced(out.data, first), 0,        bytes,
                              advanced(bias, first),     in.dtype, *call.reduce_op};
            });
}

void all_reduce_two_shot(const Peers& peers, const CallInfo& call, ConstBuffer in, Buffer out,
                         const void* bias) {
  const auto fill = [&](Round& round, std::size_t first, std::size_t bytes) {
    const std::size_t unit = kPartAlignment * peers.ranks;
    round.part_bytes = (bytes + unit - 1) / unit * kPartAlignment;
    round.shares_result = true;
    for (int rank = 0; rank < peers.ranks; ++rank) {
      const std::size_t offset = rank * round.part_bytes;
      if (offset >= bytes) break;
      const std::size_t size = std::min(round.part_bytes, bytes - offset);
      void* const to = advanced(out.data, first + offset);
      round.puts[rank] = {advanced(in.data, first + offset), offset, size};
      if (rank == peers.rank) {
        round.reduce = {to,       offset,         size, advanced(bias, first + offset),
                        in.dtype, *call.reduce_op};
      } else {
        round.gets[rank] = {to, offset, size};
      }
    }
  };
  in_rounds(peers, call, in.bytes(), kStageBytes, fill);
}

void reduce_scatter(const Peers& peers, const CallInfo& call, ConstBuffer in, Buffer out) {
  const std::size_t part = part_of_stage(peers.ranks);
  in_rounds(
      peers, call, out.bytes(), part, [&](Round& round, std::size_t first, std::size_t bytes) {
        for (int rank = 0; rank < peers.ranks; ++rank) {
          round.puts[rank] = {advanced(in.data, rank * out.bytes() + first), rank * part, bytes};
        }
        round.reduce = {advanced(out.data, first),
                        peers.rank * part,
                        bytes,
                        nullptr,
                        in.dtype,
                        *call.reduce_op};
      });
}

void all_gather(const Peers& peers, const CallInfo& call, ConstBuffer in, Buffer out) {
  in_rounds(peers, call, in.bytes(), kStageBytes,
            [&](Round& round, std::size_t first, std::size_t bytes) {
              round.puts[0] = {advanced(in.data, first), 0, bytes};
              for (int rank = 0; rank < peers.ranks; ++rank) {
                round.gets[rank] = {advanced(out.data, rank * in.bytes() + first), 0, bytes};
              }
            });
}

void broadcast(const Peers& peers, const CallInfo& call, ConstBuffer in, Buffer out) {
  in_rounds(peers, call, out.bytes(), kStageBytes,
            [&](Round& round, std::size_t first, std::size_t bytes) {
              if (peers.rank == call.peer) round.puts[0] = {advanced(in.data, first), 0, bytes};
              round.gets[call.peer] = {advanced(out.data, first), 0, bytes};
            });
}

void exchange(const Peers& peers, const CallInfo& call, std::span<const Send> sends,
              std::span<const Recv> recvs) {
  const std::size_t total = sends.size() + recvs.size();
  if (total == 0) return;
  std::vector<std::vector<Exchange::Message>> flows(2 * static_cast<std::size_t>(peers.ranks));
  const auto add = [&flows](int flow, ConstBuffer buffer) {
    flows[flow].push_back(
        {const_cast<void*>(buffer.data), Exchange::tag_of(buffer.bytes(), buffer.dtype)});
  };
  for (const Send& send : sends) add(2 * send.peer, send.buffer);
  for (const Recv& recv : recvs) add(2 * recv.peer + 1, recv.buffer);

  // More than a launch holds are cut at the same places on all ranks, so that both ends of a
  // message run together.
  const std::size_t window =
      total <= Exchange::kMostMessages ? total : Exchange::kMostMessages / (flows.size() - 2);
  for (std::size_t first = 0, done = 0; done < total; first += window) {
    Exchange launch{.pipe_set = is_collective(call.op) ? 1 : 0};
    std::uint16_t count = 0;
    for (std::size_t flow = 0; flow < flows.size(); ++flow) {
      for (std::size_t at = first; at < std::min(first + window, flows[flow].size()); ++at) {
        launch.messages.at(count++) = flows[flow][at];
      }
      launch.flow_starts.at(flow + 1) = count;
    }
    run_exchange(peers, launch, call.stream);
    done += count;
  }
}

}  // namespace weft::core::p2p
