#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>

#include "tests/support/gpu/runtime.h"

namespace weft::sim {

/// Guards every stream, event and capture. The functions here need it held.
extern std::mutex queue_mutex;

struct Task {
  Activity activity;
  std::function<void()> work;
  std::vector<MarkPtr> after;
  MarkPtr mark;
};

/// A place in a capture: by stream id, the last node of that stream that comes before it.
using Frontier = std::map<std::uint32_t, std::size_t>;

struct Node {
  Activity activity;
  std::function<void()> work;
  Frontier after;
};

struct Capture {
  unsigned long long id = 0;
  std::uint32_t origin = 0;  ///< A stream id.
  cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal;
  const void* thread = nullptr;
  bool is_invalidated = false;
  std::vector<Node> nodes;

  /// A call that the capture cannot hold also spoils it.
  void demand(bool condition, cudaError_t code, const char* reason) {
    is_invalidated |= !condition;
    require(condition, code, reason);
  }
};

struct Queue {
  std::uint32_t id = 0;
  int device = 0;
  bool is_blocking = false;  ///< Ordered with the device's null stream.
  bool is_closed = false;
  std::deque<Task> tasks;
  std::condition_variable has_news;
  MarkPtr last = std::make_shared<Mark>(Mark{.is_done = true});
  std::shared_ptr<Capture> capture;
  Frontier frontier;
};

/// Every queue whose thread still runs.
std::vector<std::shared_ptr<Queue>>& all_queues();
Queue& open_queue(int device, bool is_blocking);
/// Its thread ends once the queued work is done.
void close_queue(Queue& queue);
Queue& queue_of(cudaStream_t stream);
MarkPtr push(Queue& queue, Task task);
void wait_for(std::unique_lock<std::mutex>& lock, const MarkPtr& mark);

}  // namespace weft::sim
