// Streams and events. Each stream has a thread, which dawdles at random to expose missing waits.

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <set>
#include <thread>

#include "tests/support/gpu/queue.h"

struct CUevent_st {  // NOLINT(readability-identifier-naming)
  int device = 0;
  bool has_timing = false;
  std::uint32_t id = 0;
  weft::sim::MarkPtr mark;
  bool is_captured = false;
  std::weak_ptr<weft::sim::Capture> capture;
  weft::sim::Frontier frontier;
};

namespace weft::sim {

std::mutex queue_mutex;

namespace {

auto& progress = *new std::condition_variable;
auto& live_events = *new std::set<cudaEvent_t>;
Queue* null_queues[kMaxDevices];

// Waits until an SM is free, if the work needs one: copies and fills within a device are kernels.
std::unique_lock<std::mutex> claim_sms(const Activity& activity, int device) {
  static auto* const sms = new std::mutex[kMaxDevices];
  const bool uses_copy_engine =
      activity.kind == Activity::Kind::kCopy && activity.from_device != activity.to_device;
  if (activity.kind == Activity::Kind::kSilent || uses_copy_engine) return {};
  std::unique_lock claim(sms[device]);
  if (activity.fills_device) return claim;
  claim.unlock();

  static auto* const most_sms = new std::mutex[kMaxDevices];
  static std::array<std::atomic<int>, kMaxDevices> spared{};
  if (activity.spared_sms > 0) {
    spared.at(device) = activity.spared_sms;
    return std::unique_lock(most_sms[device]);
  }
  if (activity.needed_sms > spared.at(device)) const std::lock_guard wait(most_sms[device]);
  return {};
}

void run_task(Task& task, int device) {
  if (random_below(8) == 0)
    std::this_thread::sleep_for(std::chrono::microseconds(random_below(200)));
  try {
    check_device_health(device);
    const auto claim = claim_sms(task.activity, device);
    task.activity.start_ns = now_ns();
    if (task.activity.kind != Activity::Kind::kSilent) report_start(task.activity);
    if (task.work) task.work();
    task.activity.end_ns = now_ns();
    if (task.activity.kind != Activity::Kind::kSilent) report(task.activity);
  } catch (const std::exception& error) {
    fail_device(device, error.what());
  } catch (const Rejection&) {  // A failed device skips its work.
  }
  task.work = nullptr;
}

void serve_queue(const std::shared_ptr<Queue>& queue) {
  become_device_thread();
  seed_thread(queue->id * kMaxDevices + queue->device);
  std::unique_lock lock(queue_mutex);
  while (true) {
    queue->has_news.wait(lock, [&] { return queue->is_closed || !queue->tasks.empty(); });
    if (queue->tasks.empty()) break;
    Task task = std::move(queue->tasks.front());
    queue->tasks.pop_front();
    for (const MarkPtr& mark : task.after) wait_for(lock, mark);
    lock.unlock();
    run_task(task, queue->device);
    lock.lock();
    *task.mark = {true, now_ns()};
    if (task.mark.use_count() > 1) progress.notify_all();
  }
  std::erase(all_queues(), queue);
}

Queue& uncaptured_queue(cudaStream_t stream) {
  Queue& queue = queue_of(stream);
  if (queue.capture) {
    queue.capture->demand(false, cudaErrorStreamCaptureUnsupported, "the stream is capturing");
  }
  return queue;
}

CUevent_st& checked_event(cudaEvent_t event) {
  require(live_events.contains(event), cudaErrorInvalidResourceHandle, "no such event");
  return *event;
}

MarkPtr mark_of(cudaEvent_t event) {
  require(!checked_event(event).is_captured, cudaErrorCapturedEvent, "recorded in a capture");
  return event->mark;
}

void wait_for_event(Queue& queue, const CUevent_st& event) {
  if (!event.is_captured) {
    if (!event.mark) return;
    if (queue.capture) {
      queue.capture->demand(false, cudaErrorStreamCaptureIsolation,
                            "the event was recorded outside the capture");
    }
    push(queue, {.after = {event.mark}});
    return;
  }
  const std::shared_ptr<Capture> capture = event.capture.lock();
  require(capture != nullptr, cudaErrorInvalidValue, "the event's capture has ended");
  capture->demand(!queue.capture || queue.capture == capture, cudaErrorStreamCaptureMerge,
                  "the stream is in another capture");
  queue.capture = capture;
  for (const auto& [id, node] : event.frontier) {
    queue.frontier[id] = std::max(queue.frontier[id], node);
  }
}

}  // namespace

std::vector<std::shared_ptr<Queue>>& all_queues() {
  static auto& queues = *new std::vector<std::shared_ptr<Queue>>;
  return queues;
}

Queue& open_queue(int device, bool is_blocking) {
  static std::uint32_t last_id = 6;
  const auto queue = all_queues().emplace_back(std::make_shared<Queue>());
  queue->id = ++last_id;
  queue->device = device;
  queue->is_blocking = is_blocking;
  std::thread(serve_queue, queue).detach();
  return *queue;
}

void close_queue(Queue& queue) {
  queue.is_closed = true;
  queue.has_news.notify_one();
}

Queue& queue_of(cudaStream_t stream) {
  if (stream == nullptr || stream == cudaStreamLegacy) {
    Queue*& queue = null_queues[current_device()];
    if (queue == nullptr) queue = &open_queue(current_device(), true);
    return *queue;
  }
  if (stream == cudaStreamPerThread) {
    thread_local std::array<Queue*, kMaxDevices> own_queues{};
    Queue*& queue = own_queues.at(current_device());
    if (queue == nullptr) queue = &open_queue(current_device(), true);
    return *queue;
  }
  for (const auto& queue : all_queues()) {
    if (queue.get() == reinterpret_cast<Queue*>(stream) && !queue->is_closed) return *queue;
  }
  throw Rejection{cudaErrorInvalidResourceHandle, "no such stream"};
}

MarkPtr push(Queue& queue, Task task) {
  const Queue* null_queue = null_queues[queue.device];
  for (const auto& other : all_queues()) {
    const bool both_block =
        queue.is_blocking && other->is_blocking && other->device == queue.device;
    if (!both_block || (&queue == null_queue) == (other.get() == null_queue)) continue;
    if (other->capture) {
      other->capture->demand(false, cudaErrorStreamCaptureImplicit,
                             "the null stream would wait for a capturing one");
    }
    task.after.push_back(other->last);
  }
  task.activity.device = queue.device;
  task.activity.stream_id = queue.id;
  task.activity.correlation_id = current_correlation_id();
  queue.last = task.mark = std::make_shared<Mark>();
  queue.tasks.push_back(std::move(task));
  queue.has_news.notify_one();
  return queue.last;
}

void wait_for(std::unique_lock<std::mutex>& lock, const MarkPtr& mark) {
  progress.wait(lock, [held = mark] { return !held || held->is_done; });
}

void submit(cudaStream_t stream, Activity activity, std::function<void()> work) {
  const std::lock_guard lock(queue_mutex);
  Queue& queue = queue_of(stream);
  check_device_health(queue.device);
  if (!queue.capture) {
    push(queue, {std::move(activity), std::move(work)});
    return;
  }
  require(!queue.capture->is_invalidated, cudaErrorStreamCaptureInvalidated);
  activity.device = queue.device;
  activity.stream_id = queue.id;
  queue.capture->nodes.push_back({std::move(activity), std::move(work), queue.frontier});
  queue.frontier[queue.id] = queue.capture->nodes.size() - 1;
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): both are moved, inside the lambda.
cudaError_t enqueue(cudaStream_t stream, Activity activity, std::function<void()> work) {
  return api("cudaLaunchKernel", [&] { submit(stream, std::move(activity), std::move(work)); });
}

int device_of_stream(cudaStream_t stream) {
  const std::lock_guard lock(queue_mutex);
  try {
    return queue_of(stream).device;
  } catch (const Rejection&) {
    return -1;
  }
}

void synchronize_stream(cudaStream_t stream) {
  std::unique_lock lock(queue_mutex);
  Queue& queue = uncaptured_queue(stream);
  const int device = queue.device;
  wait_for(lock, queue.is_blocking ? push(queue, {}) : queue.last);
  check_device_health(device);
}

void synchronize_device(int device) {
  std::unique_lock lock(queue_mutex);
  std::vector<MarkPtr> marks;
  for (const auto& queue : all_queues()) {
    if (queue->device == device) marks.push_back(queue->last);
  }
  for (const MarkPtr& mark : marks) wait_for(lock, mark);
  check_device_health(device);
}

void wait_as_free_does(int device) {
  api("cudaFree", [&] { synchronize_device(device); });
}

}  // namespace weft::sim

using namespace weft::sim;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return api(__func__, [&] {
    require(flags <= cudaStreamNonBlocking, cudaErrorInvalidValue, "unknown flags");
    const std::lock_guard lock(queue_mutex);
    *stream = reinterpret_cast<cudaStream_t>(&open_queue(current_device(), flags == 0));
  });
}

cudaError_t cudaStreamCreate(cudaStream_t* stream) { return cudaStreamCreateWithFlags(stream, 0); }

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int) {
  return cudaStreamCreateWithFlags(stream, flags);
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  return api(__func__, [&] {
    if (least != nullptr) *least = 0;
    if (greatest != nullptr) *greatest = -5;
  });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return api(__func__, [&] {
    require(stream != nullptr, cudaErrorInvalidResourceHandle, "the null stream");
    const std::lock_guard lock(queue_mutex);
    close_queue(queue_of(stream));
  });
}

cudaError_t cudaStreamGetDevice(cudaStream_t stream, int* device) {
  return api(__func__, [&] {
    const std::lock_guard lock(queue_mutex);
    *device = queue_of(stream).device;
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return api(__func__, [&] {
    forbid_during_capture();
    synchronize_stream(stream);
    const std::lock_guard lock(queue_mutex);
    report(Sync{Sync::Kind::kHostForStream, queue_of(stream).device, queue_of(stream).id});
  });
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return api(__func__, [&] {
    forbid_during_capture();
    const std::lock_guard lock(queue_mutex);
    const Queue& queue = uncaptured_queue(stream);
    check_device_health(queue.device);
    report(Sync{Sync::Kind::kHostForStream, queue.device, queue.id, ~0U, !queue.last->is_done});
    require(queue.last->is_done, cudaErrorNotReady);
  });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  return api(__func__, [&] {
    require(flags == 0, cudaErrorNotSupported, "external waits are not simulated");
    const std::lock_guard lock(queue_mutex);
    Queue& queue = queue_of(stream);
    wait_for_event(queue, checked_event(event));
    report(Sync{Sync::Kind::kStreamForEvent, queue.device, queue.id, event->id});
  });
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* argument) {
  return api(__func__, [&] { submit(stream, {}, [=] { function(argument); }); });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return api(__func__, [&] {
    const std::lock_guard lock(queue_mutex);
    static std::uint32_t last_id = 0;
    *event = new CUevent_st{current_device(), (flags & cudaEventDisableTiming) == 0, ++last_id};
    live_events.insert(*event);
  });
}

cudaError_t cudaEventCreate(cudaEvent_t* event) { return cudaEventCreateWithFlags(event, 0); }

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return api(__func__, [&] {
    const std::lock_guard lock(queue_mutex);
    checked_event(event);
    live_events.erase(event);
    delete event;
  });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return api(__func__, [&] {
    const std::lock_guard lock(queue_mutex);
    Queue& queue = queue_of(stream);
    require(checked_event(event).device == queue.device, cudaErrorInvalidResourceHandle,
            "the event and the stream are on different devices");
    event->is_captured = queue.capture != nullptr;
    event->capture = queue.capture;
    event->frontier = queue.frontier;
    event->mark = queue.capture ? nullptr : push(queue, {});
    report(Sync{Sync::Kind::kRecord, queue.device, queue.id, event->id});
  });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  return api(__func__, [&] {
    forbid_during_capture();
    const std::lock_guard lock(queue_mutex);
    const MarkPtr mark = mark_of(event);
    check_device_health(event->device);
    report(Sync{Sync::Kind::kHostForEvent, event->device, ~0U, event->id, mark && !mark->is_done});
    require(!mark || mark->is_done, cudaErrorNotReady);
  });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return api(__func__, [&] {
    forbid_during_capture();
    std::unique_lock lock(queue_mutex);
    const int device = checked_event(event).device;
    report(Sync{Sync::Kind::kHostForEvent, device, ~0U, event->id});
    wait_for(lock, mark_of(event));
    check_device_health(device);
  });
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return api(__func__, [&] {
    const std::lock_guard lock(queue_mutex);
    require(mark_of(start) && mark_of(end) && start->has_timing && end->has_timing &&
                start->device == end->device,
            cudaErrorInvalidResourceHandle, "needs two recorded timing events of one device");
    require(start->mark->is_done && end->mark->is_done, cudaErrorNotReady);
    const auto elapsed_ns = static_cast<std::int64_t>(end->mark->time_ns - start->mark->time_ns);
    *milliseconds = static_cast<float>(elapsed_ns) / 1e6F;
  });
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
