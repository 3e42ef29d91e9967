#pragma once

#include <functional>
#include <stop_token>

namespace weft::python {

/// Does `work` on another thread, without the GIL. If a signal's handler raises meanwhile, as that
/// of Ctrl-C does, the work is asked to stop, and that exception is raised once it has. An Error of
/// the work's is raised as the class that weft/_errors.py has for it.
void call_interruptibly(const std::function<void(const std::stop_token&)>& work);

}  // namespace weft::python
