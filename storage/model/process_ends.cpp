#include "storage/model/process_ends.h"

#include <fmt/format.h>

#include <charconv>

namespace weft::model {
namespace {

std::optional<std::int64_t> leading_time_ns(std::string_view text) {
  std::int64_t ns = -1;
  std::from_chars(text.begin(), text.end(), ns);
  return ns >= 0 ? std::optional(ns) : std::nullopt;
}

}  // namespace

void add_process_end(Rank& rank, std::uint32_t process_id, ProcessEnd end) {
  std::string& ends = rank.attributes[kProcessEnds];
  ends += fmt::format("{}{}{}{}", ends.empty() ? "" : " ", process_id, end.has_ended ? '=' : '>',
                      end.ns);
}

std::optional<ProcessEnd> process_end(const Rank& rank, std::string_view process_id) {
  const std::string ends = fmt::format(" {}", rank_attribute(rank, kProcessEnds));
  for (const char sign : {'>', '='}) {
    const std::string key = fmt::format(" {}{}", process_id, sign);
    const std::size_t at = ends.rfind(key);  // After exec, the last program has the id.
    if (at == std::string::npos) continue;
    if (const auto ns = leading_time_ns(std::string_view(ends).substr(at + key.size())))
      return ProcessEnd{*ns, sign == '='};
  }
  return std::nullopt;
}

std::optional<std::int64_t> stop_signal_ns(const Rank& rank) {
  return leading_time_ns(rank_attribute(rank, kStopSignal));
}

}  // namespace weft::model
