#include "profiler/job/rank.h"

#include <dlfcn.h>

#include <chrono>
#include <cstdlib>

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

}  // namespace

Stage::Stage(const std::string& what) {
  set_annotations_enabled(true);
  range_.emplace((std::string(kStagePrefix) + what).c_str());
  set_annotations_enabled(false);
}

void drop_stages(model::Run& run) {
  for (model::Rank& rank : run.ranks) {
    const model::Events& all = rank.events;
    model::Events kept;
    model::ArgsReader args(all.args);
    for (model::EventId i = 0; i < all.size(); ++i) {
      if (run.labels[all.label[i]].name.starts_with(kStagePrefix)) continue;
      kept.append({all.label[i], all.track[i], all.start_ns[i], all.duration_ns[i], all.link[i]},
                  args.at(i));
    }
    kept.args.seal();
    rank.events = std::move(kept);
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
