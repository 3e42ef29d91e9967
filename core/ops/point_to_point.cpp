#include "weft/point_to_point.h"

#include <fmt/format.h>

#include "core/ops/communicate.h"
#include "core/ops/footprint.h"
#include "core/runtime/arguments.h"

namespace weft {
namespace core {
namespace {

struct MessageJob {
  std::vector<ConstBuffer> sent;
  std::vector<int> destinations;
  std::vector<Recv> recvs;        ///< From other ranks.
  std::vector<Buffer> own_recvs;  ///< From this one.
  bool in_place = false;

  void operator()(Workspace& workspace, const CallInfo& call) const {
    if (call.op == Op::kSendRecv && maybe_annotating()) mark_messages(call);
    const std::vector<ConstBuffer> buffers = in_place ? set_aside(workspace, call, sent) : sent;
    std::vector<Send> sends;
    std::vector<Move> moves;
    for (std::size_t index = 0; index < buffers.size(); ++index) {
      if (destinations[index] == call.rank) {
        moves.push_back(
            {own_recvs[moves.size()].data, buffers[index].data, buffers[index].bytes()});
      } else {
        sends.push_back({buffers[index], destinations[index]});
      }
    }
    if (!moves.empty()) workspace.engine().copy_all(call, moves);
    workspace.backend().exchange(call, sends, recvs);
  }

  /// A payload names one peer, so a batch takes a mark for each message.
  void mark_messages(const CallInfo& call) const {
    const auto mark_one = [&](const char* name, ConstBuffer buffer, int peer) {
      CallInfo part = call;
      part.dtype = buffer.dtype;
      part.bytes = static_cast<std::int64_t>(buffer.bytes());
      part.peer = peer;
      if (peer != call.rank) mark(part, name);
    };
    for (std::size_t index = 0; index < sent.size(); ++index)
      mark_one("send", sent[index], destinations[index]);
    for (const Recv& message : recvs) mark_one("recv", message.buffer, message.peer);
  }
};

void check_messages_to_self(Op op, const MessageJob& job, int rank) {
  std::size_t matched = 0;
  bool agree = true;
  for (std::size_t index = 0; index < job.sent.size() && agree; ++index) {
    if (job.destinations[index] != rank) continue;
    agree = matched < job.own_recvs.size() &&
            job.own_recvs[matched].count == job.sent[index].count &&
            job.own_recvs[matched].dtype == job.sent[index].dtype;
    ++matched;
  }
  if (agree && matched == job.own_recvs.size()) return;
  refuse(op, fmt::format("rank {} is its own peer. Each such send needs a receive of the same type "
                         "and count in the same send_recv().",
                         rank));
}

void submit_messages(Communicator& comm, Op op, std::span<const Send> sends,
                     std::span<const Recv> recvs, Stream* stream) {
  if (sends.empty() && recvs.empty()) return;
  const ConstBuffer first = sends.empty() ? ConstBuffer(recvs[0].buffer) : sends[0].buffer;
  CallInfo call = call_on(op, first);
  if (op != Op::kSendRecv) call.peer = sends.empty() ? recvs[0].peer : sends[0].peer;
  std::vector<CallInfo> messages;
  const auto check = [&](Op direction, ConstBuffer buffer, int peer) {
    require_rank(op, "peer", peer, comm.size());
    require_alike(op, {"the first buffer", {nullptr, 0, buffer.dtype, first.device}},
                  {"buffer", buffer});
    if (buffer.dtype != first.dtype) call.dtype.reset();
    if (op == Op::kSendRecv) messages.emplace_back(call_on(direction, buffer)).peer = peer;
    return static_cast<std::int64_t>(buffer.bytes());
  };
  MessageJob job;
  std::vector<Buffer> outs;
  std::int64_t sent_bytes = 0;
  std::int64_t received_bytes = 0;
  for (const Send& message : sends) {
    sent_bytes += check(Op::kSend, message.buffer, message.peer);
    job.sent.push_back(message.buffer);
    job.destinations.push_back(message.peer);
  }
  for (const Recv& message : recvs) {
    received_bytes += check(Op::kRecv, message.buffer, message.peer);
    outs.push_back(message.buffer);
    if (message.peer == comm.rank()) {
      job.own_recvs.push_back(message.buffer);
    } else {
      job.recvs.push_back(message);
    }
  }
  check_messages_to_self(op, job, comm.rank());
  job.in_place = Footprint(op, outs).overlaps_any(job.sent);
  call.bytes = std::max(sent_bytes, received_bytes);
  communicate(comm, call, stream, std::move(job), messages);
}

}  // namespace
}  // namespace core

void send(Communicator& comm, ConstBuffer buffer, int peer, Stream* stream) {
  const Send message{buffer, peer};
  core::submit_messages(comm, core::Op::kSend, {&message, 1}, {}, stream);
}

void recv(Communicator& comm, Buffer buffer, int peer, Stream* stream) {
  const Recv message{buffer, peer};
  core::submit_messages(comm, core::Op::kRecv, {}, {&message, 1}, stream);
}

void send_recv(Communicator& comm, std::span<const Send> sends, std::span<const Recv> recvs,
               Stream* stream) {
  core::submit_messages(comm, core::Op::kSendRecv, sends, recvs, stream);
}

}  // namespace weft
