#include "profiler/analysis/hang/diagnosis.h"

#include <fmt/format.h>

#include <array>

#include "storage/model/text.h"

namespace weft::hang {

std::string Group::label() const {
  if (description.empty() || description == name) return model::printable(name);
  return model::printable(name.empty() ? description : fmt::format("{} ({})", description, name));
}

std::string Call::label() const {
  std::string text = model::printable(op);
  if (number > 0) text += fmt::format(" #{}", number);
  if (peer) text += fmt::format(" {} rank {}", sends() ? "to" : "from", *peer);
  return text;
}

std::vector<int> Diagnosis::ranks_with(Role role) const {
  std::vector<int> found;
  for (const Rank& one : ranks) {
    if (one.role == role) found.push_back(one.rank);
  }
  return found;
}

const char* name_of(CallState state) {
  constexpr std::array kNames = {"finished", "waiting", "queued", "differs", "missing"};
  return kNames.at(static_cast<std::size_t>(state));
}

const char* name_of(Role role) {
  constexpr std::array kNames = {"culprit", "suspect", "waiting", "idle", "unknown"};
  return kNames.at(static_cast<std::size_t>(role));
}

const char* name_of(Cause cause) {
  constexpr std::array kNames = {"never_arrived", "died",        "other_op",     "other_size",
                                 "other_type",    "other_order", "stuck_on_gpu", "all_arrived"};
  return kNames.at(static_cast<std::size_t>(cause));
}

const char* name_of(Certainty certainty) {
  constexpr std::array kNames = {"proof", "guess", "tie"};
  return kNames.at(static_cast<std::size_t>(certainty));
}

}  // namespace weft::hang
