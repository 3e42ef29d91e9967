#pragma once

#include <memory>
#include <system_error>
#include <thread>

namespace weft::gui {

/// Shares something whose destructor waits for its analysis. If it is_analysing() when its last
/// owner lets go, a thread of its own does the waiting.
template <typename Analysed>
std::shared_ptr<const Analysed> left_to_finish(std::unique_ptr<Analysed> analysed) {
  return {analysed.release(), [](const Analysed* unwanted) {
            std::unique_ptr<const Analysed> owner(unwanted);
            if (!owner->is_analysing()) return;
            try {
              std::thread([last = std::move(owner)] {}).detach();
            } catch (const std::system_error&) {
              return;  // With no thread to be had, it was destroyed here.
            }
          }};
}

}  // namespace weft::gui
