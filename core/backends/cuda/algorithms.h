#pragma once

#include "core/runtime/backend.h"
#include "kernels/cuda/peers.h"

/// The ops, as launches on call.stream. Each launches at least once, which compares the calls.
namespace weft::core::p2p {

using kernels::cuda::Peers;

/// One barrier. Each rank reads all of every other's input.
void all_reduce_one_shot(const Peers& peers, const CallInfo& call, ConstBuffer in, Buffer out,
                         const void* bias);
/// Two barriers. Each rank reduces one slice and gathers the others, reading 2 (ranks - 1) slices.
void all_reduce_two_shot(const Peers& peers, const CallInfo& call, ConstBuffer in, Buffer out,
                         const void* bias);
void reduce_scatter(const Peers& peers, const CallInfo& call, ConstBuffer in, Buffer out);
void all_gather(const Peers& peers, const CallInfo& call, ConstBuffer in, Buffer out);
void broadcast(const Peers& peers, const CallInfo& call, ConstBuffer in, Buffer out);

/// A collective's messages have pipes of their own, so they never meet a send that still waits for
/// its receive.
void exchange(const Peers& peers, const CallInfo& call, std::span<const Send> sends,
              std::span<const Recv> recvs);

}  // namespace weft::core::p2p
