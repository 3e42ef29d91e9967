#pragma once

#include "core/runtime/engine.h"
#include "weft/stream.h"

namespace weft::core {

/// Runs plans on the calling thread and one more.
class HostExecutor {
 public:
  HostExecutor();

  /// See Engine::execute. Both threads have left the plan when this returns or throws.
  void execute(const CallInfo& call, const Plan& plan, const StepRunner& run,
               const std::function<void(const Error&)>& stop);

 private:
  Stream side_;
};

}  // namespace weft::core
