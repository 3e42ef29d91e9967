#pragma once

#include "core/cuda/monitor.h"
#include "core/runtime/gpu_dispatcher.h"

namespace weft::core::cuda {

class Dispatcher final : public GpuDispatcher {
 public:
  Dispatcher(const CallInfo& call, const GpuChoice& choice, std::unique_ptr<Backend> host,
             std::unique_ptr<GpuBackend> backend);
  Dispatcher(const Dispatcher&) = delete;
  Dispatcher& operator=(const Dispatcher&) = delete;
  ~Dispatcher() override;

  const std::shared_ptr<Monitor>& monitor() const { return monitor_; }
  /// A stream that no call uses.
  cudaStream_t copy_stream() const { return copy_stream_.get(); }

  const GpuChoice& choice() const override { return choice_; }
  Workspace& workspace() override { return *workspace_; }
  void on_failure(std::function<Error(const Error&)> listener) override {
    monitor_->on_failure(std::move(listener));
  }
  std::uint64_t oldest_unfinished() override { return monitor_->oldest_unfinished(); }
  void check_stream(Op op, const Stream& stream) const override;
  void run(CallInfo call, Stream* stream, const Work& work) override;
  void abort(const Error& error) noexcept override { monitor_->abort(error); }

 private:
  /// Where the latest call ends.
  struct Tail {
    OwnedEvent event;
    std::uint64_t capture = 0;
  };

  void queue(const CallInfo& call, const Work& work);

  GpuChoice choice_;
  std::unique_ptr<Backend> host_;
  std::shared_ptr<Monitor> monitor_;
  std::unique_ptr<Workspace> workspace_;
  OwnedStream own_stream_ = make_stream();
  OwnedStream copy_stream_ = make_stream();
  OwnedEvent handoff_ = make_event();
  Tail eager_;
  Tail captured_{make_event()};
};

}  // namespace weft::core::cuda
