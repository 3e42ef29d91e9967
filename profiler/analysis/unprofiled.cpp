#include "profiler/analysis/unprofiled.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "profiler/analysis/collectives/fields.h"

namespace weft::analysis {

std::vector<std::int64_t> capture_starts(const model::LabelTable& labels, const model::Rank& rank) {
  std::vector<std::int64_t> starts;
  const auto stated = rank.attributes.find(model::attribute::kCaptureStarts);
  if (stated != rank.attributes.end()) {
    const Fields list(stated->second);
    for (std::size_t i = 0; i < list.size(); ++i) {
      const std::string_view text = list.item(i);
      std::from_chars(text.data(), text.data() + text.size(), starts.emplace_back());
    }
  } else {
    std::vector<std::uint8_t> is_capture;  // Kineto spans each capture with such a range.
    for (const model::Label& label : labels) {
      is_capture.push_back(label.category == "Trace" && label.name.starts_with("PyTorch Profiler"));
    }
    for (std::size_t event = 0; event < rank.events.size(); ++event) {
      if (is_capture[rank.events.label[event]] != 0) starts.push_back(rank.events.start_ns[event]);
    }
  }
  std::ranges::sort(starts);
  return starts;
}

void set_capture_starts(model::Rank& rank, const std::vector<std::int64_t>& starts_ns) {
  rank.attributes[model::attribute::kCaptureStarts] =
      fmt::format("[{}]", fmt::join(starts_ns, ","));
}

IntervalSet find_unprofiled_time(const model::LabelTable& labels, const model::Rank& rank,
                                 const RankWork& work) {
  const std::vector<std::int64_t> starts = capture_starts(labels, rank);
  if (starts.size() < 2) return {};
  std::vector<std::optional<Interval>> captures(starts.size());
  for (std::size_t event = 0; event < work.events.size(); ++event) {
    if (work.events[event] == Work::kNone) continue;
    const Interval time = interval_of(rank.events, event);
    const auto next = std::upper_bound(starts.begin() + 1, starts.end(), time.start_ns);
    extend(captures[next - starts.begin() - 1], time);
  }
  std::vector<Interval> gaps;
  std::optional<Interval> before;
  for (const std::optional<Interval>& capture : captures) {
    if (!capture) continue;
    if (before && before->end_ns < capture->start_ns) {
      gaps.push_back({before->end_ns, capture->start_ns});
    }
    extend(before, *capture);
  }
  return IntervalSet(std::move(gaps));
}

}  // namespace weft::analysis
