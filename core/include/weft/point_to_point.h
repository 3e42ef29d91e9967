#pragma once

#include <span>

#include "weft/buffer.h"
#include "weft/communicator.h"
#include "weft/stream.h"

/// Messages between two ranks arrive in the order of sending, and both ends give the same type and
/// count. A send may wait for its receive, so ranks that send to each other use send_recv().
namespace weft {

struct Send {
  ConstBuffer buffer;
  int peer = 0;
};

struct Recv {
  Buffer buffer;
  int peer = 0;
};

void send(Communicator& comm, ConstBuffer buffer, int peer, Stream* stream = nullptr);
void recv(Communicator& comm, Buffer buffer, int peer, Stream* stream = nullptr);

/// All of these progress at once. They may differ in type, but not in device. A send to this rank
/// needs its receive in the same call. Sent buffers may overlap received ones, at the cost of a
/// copy.
void send_recv(Communicator& comm, std::span<const Send> sends, std::span<const Recv> recvs,
               Stream* stream = nullptr);

}  // namespace weft
