#include "profiler/job/rank.h"

#include <dlfcn.h>

#include <chrono>
#include <cstdlib>
#include <utility>

#include "profiler/spool/device_format.h"
#include "weft/collectives.h"
#include "weft/point_to_point.h"

namespace weft::job {
namespace {

constexpr std::string_view kStagePrefix = "bench: ";

using CaptureSwitch = void (*)(int);

CaptureSwitch find_capture_switch() {
  const char* path = std::getenv("CUDA_INJECTION64_PATH");
  // Another tool's library is the driver's to load.
  if (path == nullptr || !std::string_view(path).ends_with("libweft_capture.so")) return nullptr;
  void* const library = dlopen(path, RTLD_NOW);
  if (library == nullptr) return nullptr;
  return reinterpret_cast<CaptureSwitch>(dlsym(library, spool::kSwitchSymbol));
}

}  // namespace

Stage::Stage(const std::string& what) {
  set_annotations_enabled(true);
  range_.emplace((std::string(kStagePrefix) + what).c_str());
  set_annotations_enabled(false);
}

void drop_stages(model::Run& run) {
  for (model::Rank& rank : run.ranks) {
    model::Events& events = rank.events;
    const auto is_stage = [&](std::size_t event) {
      return run.labels[events.label[event]].name.starts_with(kStagePrefix);
    };
    const model::ArgsColumn all_args = std::exchange(events.args, {});
    model::ArgsReader args(all_args);
    for (std::size_t event = 0; event < events.size(); ++event) {
      if (!is_stage(event)) events.args.append(args.at(event));
    }
    events.args.seal();
    // In place, since a long replay's events are most of its memory.
    const auto drop_from = [&](auto& column) {
      std::size_t kept = 0;
      for (std::size_t event = 0; event < column.size(); ++event) {
        if (!is_stage(event)) column[kept++] = column[event];
      }
      column.resize(kept);
    };
    drop_from(events.track);
    drop_from(events.start_ns);
    drop_from(events.duration_ns);
    drop_from(events.link);
    drop_from(events.label);  // Last, since it tells which they are.
  }
}

void set_gpu_capture(bool on) {
  static const CaptureSwitch capture_switch = find_capture_switch();
  if (capture_switch != nullptr) capture_switch(on ? 1 : 0);
}

void Rank::trace(const std::function<void()>& work) {
  stage.reset();
  set_gpu_capture(true);
  barrier(comm);
  set_annotations_enabled(true);
  work();
  set_annotations_enabled(false);
  set_gpu_capture(false);
}

double Rank::time_us(const std::function<void()>& work) const {
  barrier(comm);
  const auto start = std::chrono::steady_clock::now();
  work();
  const std::chrono::duration<double, std::micro> took = std::chrono::steady_clock::now() - start;
  return took.count();
}

void send_text(Communicator& comm, const std::string& text, int peer) {
  const std::array size = {std::ssize(text)};
  send(comm, size, peer);
  send(comm, {text.data(), text.size(), DType::kUInt8}, peer);
}

std::string receive_text(Communicator& comm, int peer) {
  std::array<std::int64_t, 1> size{};
  recv(comm, size, peer);
  std::string text(size[0], '\0');
  recv(comm, {text.data(), text.size(), DType::kUInt8}, peer);
  return text;
}

std::string scatter_text(Communicator& comm, const std::function<std::string(int rank)>& make) {
  if (comm.rank() != 0) return receive_text(comm, 0);
  for (int peer = 1; peer < comm.size(); ++peer) send_text(comm, make(peer), peer);
  return make(0);
}

void gather_text(Communicator& comm, const std::string& own,
                 const std::function<void(int rank, const std::string&)>& take) {
  if (comm.rank() == 0) {
    take(0, own);
    for (int peer = 1; peer < comm.size(); ++peer) take(peer, receive_text(comm, peer));
  } else {
    send_text(comm, own, 0);
  }
  barrier(comm);
}

}  // namespace weft::job
