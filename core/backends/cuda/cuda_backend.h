#pragma once

#include <chrono>
#include <functional>

#include "core/backend.h"

/// The back end `cuda`: the GPUs of one host, which read and write each other's memory.
namespace weft::core::p2p {

inline constexpr int kMaxRanks = 16;

struct Settings {
  int device = 0;
  std::chrono::milliseconds timeout{};
  /// Called with `device` current, once for each group.
  std::function<std::unique_ptr<Engine>()> make_engine;
};

/// Collective and blocking; `call` gives the rank and their number. The back end splits a group of
/// its own off `host`, and keeps no reference to it. The caller makes `device` current around this
/// and every later call but abort() and check_health(), and orders calls on different streams.
std::unique_ptr<Backend> connect(const Call& call, Backend& host, const Settings& settings);

}  // namespace weft::core::p2p
