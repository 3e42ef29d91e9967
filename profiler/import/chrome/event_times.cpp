#include "profiler/import/chrome/event_times.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <map>
#include <string>
#include <utility>

namespace weft::readers {
namespace {

constexpr std::int64_t kHourNs = 3'600'000'000'000;
constexpr std::int64_t kDayNs = 24 * kHourNs;
// Within this, the distance between any two times fits in 64 bits as well.
constexpr std::int64_t kTimeLimitNs = std::numeric_limits<std::int64_t>::max() / 2;
// A time is absurd if it lies this many times further out than the events are spread.
constexpr double kAbsurdFactor = 100;

/// Where the bulk of the events lies, from a sample without zeros and without its outer tenths.
class UsualTimes {
 public:
  explicit UsualTimes(const std::vector<std::int64_t>& starts_ns) {
    constexpr std::size_t kSamples = 4096;  // Plenty to find the tenths, and quick to sort.
    std::vector<std::int64_t> sample;
    for (std::size_t i = 0; i < starts_ns.size(); i += starts_ns.size() / kSamples + 1) {
      if (starts_ns[i] != 0) sample.push_back(starts_ns[i]);
    }
    if (sample.empty()) return;
    std::sort(sample.begin(), sample.end());
    const std::size_t trimmed = sample.size() < 3 ? 0 : sample.size() / 10 + 1;
    first_ns_ = static_cast<double>(sample[trimmed]);
    last_ns_ = static_cast<double>(sample[sample.size() - 1 - trimmed]);
    reach_ns_ = kAbsurdFactor * (last_ns_ - first_ns_);
  }

  /// CUPTI leaves 0 where it lost a timestamp.
  bool is_lost(std::int64_t start_ns) const {
    return start_ns == 0 && first_ns_ > std::max<double>(kHourNs, reach_ns_);
  }

  bool is_absurd(std::int64_t start_ns, std::int64_t duration_ns) const {
    const double reach_ns = std::max<double>(kDayNs, reach_ns_);
    const auto start = static_cast<double>(start_ns);
    return start < first_ns_ - reach_ns ||
           start + static_cast<double>(duration_ns) > last_ns_ + reach_ns;
  }

 private:
  double first_ns_ = 0;
  double last_ns_ = 0;
  double reach_ns_ = 0;
};

class TimeSettler {
 public:
  TimeSettler(model::Events& events, const std::function<std::uint64_t(std::size_t)>& offset_of,
              model::Run& run)
      : events_(events), offset_of_(offset_of), run_(run), left_out_(events.size()) {}

  void check_and_shift(std::int64_t base_ns) {
    const UsualTimes usual(events_.start_ns);
    for (std::size_t event = 0; event < events_.size(); ++event) {
      const std::int64_t stated_ns = events_.start_ns[event];
      const std::int64_t duration_ns = events_.duration_ns[event];
      std::int64_t& start_ns = events_.start_ns[event];
      if (__builtin_add_overflow(stated_ns, base_ns, &start_ns) || start_ns < -kTimeLimitNs ||
          duration_ns > kTimeLimitNs - start_ns) {
        leave_out(event, "impossible_time",
                  "lies over a century from 1970, and was left out. Check that ts and dur are "
                  "microseconds");
      } else if (usual.is_lost(stated_ns)) {
        leave_out(event, "zero_time", "starts at 0, long before all others, and was left out");
      } else if (usual.is_absurd(stated_ns, duration_ns)) {
        leave_out(event, "impossible_time",
                  "starts or ends over a day from all others, and was left out");
      } else {
        last_end_ns_ = std::max(last_end_ns_, start_ns + duration_ns);
      }
    }
  }

  void pair(std::vector<RangeEdge> edges) {
    std::erase_if(edges, [this](const RangeEdge& edge) { return left_out_[edge.event]; });
    std::stable_sort(edges.begin(), edges.end(), [this](const RangeEdge& a, const RangeEdge& b) {
      return events_.start_ns[a.event] < events_.start_ns[b.event];
    });
    std::map<std::pair<model::TrackId, std::size_t>, std::vector<std::size_t>> open;
    for (const RangeEdge& edge : edges) {
      auto& begins = open[{edge.async_id == 0 ? events_.track[edge.event] : 0, edge.async_id}];
      if (edge.is_begin) {
        begins.push_back(edge.event);
      } else if (begins.empty()) {
        leave_out(edge.event, "unmatched_end", "ends a range that never began, and was left out");
      } else {
        close(begins.back(), edge.event);
        begins.pop_back();
      }
    }
    for (const auto& entry : open) {
      for (const std::size_t begin : entry.second) leave_unfinished(begin);
    }
  }

  /// Closes the gaps in place, since the events may fill most of the memory.
  void compact() {
    if (std::find(left_out_.begin(), left_out_.end(), true) == left_out_.end()) return;
    std::map<std::size_t, std::string> end_args;
    model::ArgsReader old_args(events_.args);
    std::sort(ends_and_begins_.begin(), ends_and_begins_.end());
    for (const auto& [end, begin] : ends_and_begins_) {
      if (!old_args.at(end).empty()) end_args[begin] = old_args.at(end);
    }
    model::ArgsColumn args;
    for (std::size_t event = 0; event < left_out_.size(); ++event) {
      if (left_out_[event]) continue;
      const auto more = end_args.find(event);
      args.append(more == end_args.end() ? old_args.at(event)
                                         : joined(old_args.at(event), more->second));
    }
    args.seal();
    events_.args = std::move(args);
    for (auto* ids : {&events_.label, &events_.track}) compact_column(*ids);
    for (auto* all : {&events_.start_ns, &events_.duration_ns, &events_.link}) compact_column(*all);
  }

 private:
  /// Adds the members of an end's args to those of its begin. Valid while `more` is.
  static std::string_view joined(std::string_view args, std::string& more) {
    if (!args.empty() && args != more) {
      more = fmt::format("{},{}", args.substr(0, args.size() - 1), more.substr(1));
    }
    return more;
  }

  template <typename T>
  void compact_column(std::vector<T>& column) const {
    std::size_t kept = 0;
    for (std::size_t event = 0; event < column.size(); ++event) {
      if (!left_out_[event]) column[kept++] = column[event];
    }
    column.resize(kept);
  }

  void close(std::size_t begin, std::size_t end) {
    events_.duration_ns[begin] = events_.start_ns[end] - events_.start_ns[begin];
    if (events_.link[begin] == model::kNoLink) events_.link[begin] = events_.link[end];
    left_out_[end] = true;
    ends_and_begins_.emplace_back(end, begin);
  }

  void leave_unfinished(std::size_t begin) {
    const model::Label& label = run_.labels[events_.label[begin]];
    events_.label[begin] =
        run_.labels.intern(label.name, label.category, model::Phase::kUnfinishedSlice);
    events_.duration_ns[begin] = last_end_ns_ - events_.start_ns[begin];
    warn(begin, "unmatched_begin", "begins a range that never ends; it lasts to the trace's end");
  }

  void leave_out(std::size_t event, model::WarningCode code, std::string_view problem) {
    left_out_[event] = true;
    warn(event, code, problem);
  }

  void warn(std::size_t event, model::WarningCode code, std::string_view problem) {
    run_.warn(code, about_event(offset_of_(event), problem));
  }

  model::Events& events_;
  const std::function<std::uint64_t(std::size_t)>& offset_of_;
  model::Run& run_;
  std::vector<bool> left_out_;
  std::vector<std::pair<std::size_t, std::size_t>> ends_and_begins_;
  std::int64_t last_end_ns_ = -kTimeLimitNs;
};

}  // namespace

void settle_times(model::Events& events, std::vector<RangeEdge> edges, std::int64_t base_ns,
                  const std::function<std::uint64_t(std::size_t)>& offset_of, model::Run& run) {
  TimeSettler settler(events, offset_of, run);
  settler.check_and_shift(base_ns);
  settler.pair(std::move(edges));
  settler.compact();
}

}  // namespace weft::readers
