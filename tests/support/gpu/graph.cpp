// Stream capture and replay. The branches of a graph run concurrently, each on a queue of its own.

#include <utility>

#include "tests/support/gpu/queue.h"

struct CUgraph_st {  // NOLINT(readability-identifier-naming)
  weft::sim::Capture capture;
};

struct CUgraphExec_st {  // NOLINT(readability-identifier-naming)
  weft::sim::Capture capture;
  std::map<std::uint32_t, weft::sim::Queue*> branches;  ///< By the captured stream's id.
  weft::sim::MarkPtr last_launch;
};

namespace weft::sim {
namespace {

/// Its address also tells the threads apart.
thread_local cudaStreamCaptureMode thread_mode = cudaStreamCaptureModeGlobal;

bool is_joined(const Capture& capture, const Frontier& end) {
  for (std::size_t index = 0; index < capture.nodes.size(); ++index) {
    const auto last = end.find(capture.nodes[index].activity.stream_id);
    if (last == end.end() || last->second < index) return false;
  }
  return true;
}

cudaStreamCaptureStatus status_of(const Capture* capture) {
  if (capture == nullptr) return cudaStreamCaptureStatusNone;
  return capture->is_invalidated ? cudaStreamCaptureStatusInvalidated
                                 : cudaStreamCaptureStatusActive;
}

void replay(CUgraphExec_st& graph, Queue& queue) {
  const MarkPtr start = push(queue, {.after = {graph.last_launch}});
  std::vector<MarkPtr> marks;
  for (const Node& node : graph.capture.nodes) {
    Task task{node.activity, node.work, {start}};
    task.activity.graph_id = static_cast<std::uint32_t>(graph.capture.id);
    for (const auto& [id, index] : node.after) task.after.push_back(marks[index]);
    Queue* branch = &queue;
    if (node.activity.stream_id != graph.capture.origin) {
      Queue*& kept = graph.branches[node.activity.stream_id];
      if (kept == nullptr) kept = &open_queue(node.activity.device, false);
      branch = kept;
    }
    marks.push_back(push(*branch, std::move(task)));
  }
  graph.last_launch = push(queue, {.after = marks});
}

}  // namespace

bool is_capturing(cudaStream_t stream) {
  const std::lock_guard lock(queue_mutex);
  return queue_of(stream).capture != nullptr;
}

void forbid_during_capture() {
  if (thread_mode == cudaStreamCaptureModeRelaxed) return;
  const std::lock_guard lock(queue_mutex);
  for (const auto& queue : all_queues()) {
    Capture* capture = queue->capture.get();
    if (capture == nullptr || capture->mode == cudaStreamCaptureModeRelaxed) continue;
    const bool both_global =
        capture->mode == cudaStreamCaptureModeGlobal && thread_mode == cudaStreamCaptureModeGlobal;
    capture->demand(capture->thread != &thread_mode && !both_global,
                    cudaErrorStreamCaptureUnsupported, "not allowed while a stream is capturing");
  }
}

}  // namespace weft::sim

using namespace weft::sim;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  return api(__func__, [&] { std::swap(*mode, thread_mode); });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return api(__func__, [&] {
    static unsigned long long last_id = 0;
    require(stream != nullptr && stream != cudaStreamLegacy, cudaErrorStreamCaptureUnsupported,
            "the null stream cannot capture");
    const std::lock_guard lock(queue_mutex);
    Queue& queue = queue_of(stream);
    require(!queue.capture, cudaErrorIllegalState, "the stream is capturing already");
    queue.capture = std::make_shared<Capture>(Capture{++last_id, queue.id, mode, &thread_mode});
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return api(__func__, [&] {
    *graph = nullptr;
    const std::lock_guard lock(queue_mutex);
    const Queue& origin = queue_of(stream);
    const std::shared_ptr<Capture> capture = origin.capture;
    require(capture != nullptr, cudaErrorIllegalState, "the stream is not capturing");
    capture->demand(capture->origin == origin.id, cudaErrorStreamCaptureUnmatched,
                    "the capture began on another stream");
    const bool joined = is_joined(*capture, origin.frontier);
    for (const auto& queue : all_queues()) {
      if (queue->capture != capture) continue;
      queue->capture = nullptr;
      queue->frontier.clear();
    }
    require(!capture->is_invalidated, cudaErrorStreamCaptureInvalidated);
    require(joined, cudaErrorStreamCaptureUnjoined, "a forked stream was not joined");
    *graph = new CUgraph_st{std::move(*capture)};
  });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return api(__func__, [&] {
    const std::lock_guard lock(queue_mutex);
    *status = status_of(queue_of(stream).capture.get());
  });
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status,
                                     unsigned long long* id, cudaGraph_t* graph,
                                     const cudaGraphNode_t** nodes, const cudaGraphEdgeData**,
                                     size_t*) {
  return api(__func__, [&] {
    require(graph == nullptr && nodes == nullptr, cudaErrorNotSupported,
            "the graph is not exposed");
    const std::lock_guard lock(queue_mutex);
    const Capture* capture = queue_of(stream).capture.get();
    *status = status_of(capture);
    if (capture != nullptr && id != nullptr) *id = capture->id;
  });
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph,
                                 unsigned long long) {
  return api(__func__, [&] {
    require(graph != nullptr, cudaErrorInvalidValue, "a null graph");
    *executable = new CUgraphExec_st{graph->capture};
  });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  return api(__func__, [&] {
    require(executable != nullptr, cudaErrorInvalidValue, "a null graph");
    const std::lock_guard lock(queue_mutex);
    Queue& queue = queue_of(stream);
    require(!queue.capture, cudaErrorStreamCaptureUnsupported, "the stream is capturing");
    replay(*executable, queue);
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return api(__func__, [&] {
    require(graph != nullptr, cudaErrorInvalidValue, "a null graph");
    delete graph;
  });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  return api(__func__, [&] {
    require(executable != nullptr, cudaErrorInvalidValue, "a null graph");
    const std::unique_ptr<CUgraphExec_st> owned(executable);
    const std::lock_guard lock(queue_mutex);
    for (const auto& [id, branch] : owned->branches) close_queue(*branch);
  });
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
