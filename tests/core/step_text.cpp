#include "tests/core/step_text.h"

#include <fmt/format.h>

#include <array>

namespace weft::core {
namespace {

std::string rows_text(const Rows& rows) {
  constexpr std::array<const char*, kSpaces> kNames = {"input", "shared", "outgoing", "incoming",
                                                       "output"};
  return fmt::format("{}[{}, {})", kNames.at(static_cast<std::size_t>(rows.space)), rows.first,
                     rows.first + rows.count);
}

std::string action_text(const Step& step) {
  const std::string from = rows_text(step.from);
  const std::string to = rows_text(step.to);
  switch (step.action) {
    case Action::kAgree:
      return "agreement";
    case Action::kBarrier:
      return "barrier";
    case Action::kPush:
      return fmt::format("push of {} to {} on rank {}", from, to, step.peer);
    case Action::kCopy:
      return fmt::format("copy of {} to {}", from, to);
    case Action::kPull:
      return fmt::format("pull of {} on rank {} to {}", from, step.peer, to);
    case Action::kExchange:
      return fmt::format("exchange of {} to rank {} for {} from rank {}", from, step.destination,
                         to, step.peer);
    case Action::kCompute:
      return fmt::format("compute from {} to {}", from, to);
    case Action::kReduce:
      return fmt::format("reduction of {} to {}", from, to);
    case Action::kRecord:
      return fmt::format("record of event {}", step.event);
    case Action::kAwait:
      break;
  }
  return fmt::format("await of event {}", step.event);
}

}  // namespace

std::string describe(const Step& step) {
  return fmt::format("{}, {} stream", action_text(step),
                     step.stream == kMainStream ? "main" : "side");
}

}  // namespace weft::core
