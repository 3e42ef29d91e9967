#include "profiler/analysis/selection.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <string>

#include "profiler/analysis/device_mark.h"
#include "profiler/analysis/step_times.h"
#include "profiler/analysis/steps.h"
#include "profiler/analysis/unprofiled.h"
#include "profiler/analysis/work.h"
#include "storage/model/text.h"
#include "weft/error.h"

namespace weft::analysis {
namespace {

template <typename Number>
std::optional<Number> parse_digits(std::string_view text) {
  Number number = 0;
  const char* end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), end, number);
  if (result.ec != std::errc() || result.ptr != end || text.starts_with('-')) return std::nullopt;
  return number;
}

// "5.5ms", exactly: the decimal point moves, and no double is involved.
std::optional<std::int64_t> parse_offset_ns(std::string_view text) {
  if (text == "0") return 0;
  const bool negative = text.starts_with('-');
  if (negative) text.remove_prefix(1);
  const std::string_view number = text.substr(0, text.find_first_not_of("0123456789."));
  constexpr std::array<std::string_view, 4> kUnits = {"ns", "us", "ms", "s"};
  const auto* unit = std::find(kUnits.begin(), kUnits.end(), text.substr(number.size()));
  if (unit == kUnits.end() || number.empty() || number == ".") return std::nullopt;

  const auto decimals = static_cast<std::size_t>(3 * (unit - kUnits.begin()));
  const std::size_t point = std::min(number.find('.'), number.size());
  std::string fraction(number.substr(std::min(point + 1, number.size())));
  if (fraction.find_first_not_of('0', decimals) != std::string::npos) return std::nullopt;
  fraction.resize(decimals, '0');
  const auto ns = parse_digits<std::int64_t>(std::string(number.substr(0, point)) + fraction);
  if (!ns || *ns >= kAllTime.end_ns) return std::nullopt;
  return negative ? -*ns : *ns;
}

Interval parse_window(std::string_view text) {
  if (const std::size_t colon = text.find(':'); colon != std::string_view::npos) {
    const auto start = colon == 0 ? kAllTime.start_ns : parse_offset_ns(text.substr(0, colon));
    const auto end =
        colon + 1 == text.size() ? kAllTime.end_ns : parse_offset_ns(text.substr(colon + 1));
    if (start && end && *start < *end) return {*start, *end};
  }
  throw Error(ErrorCode::kInvalidArgument,
              fmt::format("--window {}: write START:END in ns, us, ms or s, with START the "
                          "earlier, as in 2ms:5.5ms. Either may be left out.",
                          model::printable(text)));
}

std::string describe_numbers(const std::vector<std::int64_t>& numbers) {
  std::string text = "Choose from ";
  for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] - 1 <= numbers[last]) ++last;
    text += fmt::format("{}{}", first == 0 ? "" : ",", numbers[first]);
    if (numbers[last] != numbers[first]) text += fmt::format("-{}", numbers[last]);
  }
  return text;
}

std::vector<std::int64_t> step_numbers(const std::vector<RankSteps>& ranks) {
  std::vector<std::int64_t> numbers;
  for (const RankSteps& rank : ranks) {
    for (const Step& step : rank.steps) numbers.push_back(step.number);
  }
  std::sort(numbers.begin(), numbers.end());
  return numbers;
}

std::string describe_steps(const std::vector<std::int64_t>& numbers, std::string_view name) {
  if (!numbers.empty()) return describe_numbers(numbers);
  return fmt::format("No range is called {}: name the one that marks a step with --step-name",
                     name.empty() ? "ProfilerStep#N" : model::printable(name));
}

void warn_of_doubtful_owners(const RankSteps& steps, model::Run& run) {
  if (steps.is_by_time) {
    run.warn("steps_by_time",
             "a rank records no launches, so its device work counts towards the step in which it "
             "starts");
  }
  if (steps.unlaunched_work > 0) {
    run.warn("work_without_step",
             "device work whose launch was not captured belongs to no step, and is left out",
             steps.unlaunched_work);
  }
}

model::Events events_of_steps(const model::Events& all, const std::vector<Step>& steps,
                              const std::vector<StepIndex>& owners, const NumberList& chosen) {
  model::Events kept;
  model::ArgsReader args(all.args);
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (owners[i] == kNoStep || !chosen.holds(steps[owners[i]].number)) continue;
    kept.append({all.label[i], all.track[i], all.start_ns[i], all.duration_ns[i], all.link[i]},
                args.at(i));
  }
  kept.args.seal();
  return kept;
}

/// The chosen steps keep their lengths, and the time of the others counts for nothing.
void keep_step_times(std::vector<std::int64_t> starts_ns, const std::vector<Step>& steps,
                     const NumberList& chosen, std::string_view name, model::Rank& rank) {
  std::vector<Step> kept;
  bool continues = false;
  for (const Step& step : steps) {
    const bool is_kept = chosen.holds(step.number);
    if (is_kept) kept.push_back(step);
    if (is_kept && !continues) {
      starts_ns.push_back(step.time.start_ns);
    }
    continues = is_kept;
  }
  pin_steps(rank, name, kept);
  set_capture_starts(rank, starts_ns);
}

std::int64_t shift_offset(std::int64_t offset_ns, std::int64_t origin_ns) {
  if (offset_ns == kAllTime.start_ns || offset_ns == kAllTime.end_ns) return offset_ns;
  const std::int64_t sum = std::clamp(origin_ns, kAllTime.start_ns, kAllTime.end_ns) + offset_ns;
  return std::clamp(sum, kAllTime.start_ns, kAllTime.end_ns);
}

}  // namespace

std::int64_t time_origin_ns(const model::Run& run) { return time_origin_ns(run, classify(run)); }

std::int64_t time_origin_ns(const model::Run& run, const std::vector<RankWork>& work) {
  std::int64_t first_work_ns = kAllTime.end_ns;
  std::int64_t first_event_ns = kAllTime.end_ns;
  for (std::size_t i = 0; i < work.size(); ++i) {
    const std::vector<std::int64_t>& starts = run.ranks[i].events.start_ns;
    for (std::size_t event = 0; event < starts.size(); ++event) {
      first_event_ns = std::min(first_event_ns, starts[event]);
      if (work[i].events[event] == Work::kNone) continue;
      first_work_ns = std::min(first_work_ns, starts[event]);
    }
  }
  if (first_work_ns != kAllTime.end_ns) return first_work_ns;
  return first_event_ns != kAllTime.end_ns ? first_event_ns : 0;
}

NumberList::NumberList(std::string_view option, std::string_view text) {
  for (std::size_t start = 0; !text.empty() && start <= text.size();) {
    const std::string_view part = text.substr(start, text.find(',', start) - start);
    const std::size_t dash = part.find('-');
    const auto first = parse_digits<int>(part.substr(0, dash));
    const auto last =
        dash == std::string_view::npos ? first : parse_digits<int>(part.substr(dash + 1));
    if (!first || !last || *first > *last) {
      throw Error(ErrorCode::kInvalidArgument,
                  fmt::format("{} {}: write numbers and ranges, as in 0,4-7.", option,
                              model::printable(text)));
    }
    ranges_.push_back({*first, *last});
    start += part.size() + 1;
  }
}

bool NumberList::holds(std::int64_t number) const {
  return std::any_of(ranges_.begin(), ranges_.end(),
                     [&](Range range) { return range.holds(number); });
}

std::optional<std::string> NumberList::first_missing(
    const std::vector<std::int64_t>& numbers) const {
  for (const Range range : ranges_) {
    const auto held = [&](std::int64_t number) { return range.holds(number); };
    if (std::any_of(numbers.begin(), numbers.end(), held)) continue;
    return range.first == range.last ? std::to_string(range.first)
                                     : fmt::format("{} to {}", range.first, range.last);
  }
  return std::nullopt;
}

Selection::Selection(std::string_view ranks, std::string_view window, std::string_view steps,
                     std::string_view step_name)
    : ranks_("--ranks", ranks), steps_("--steps", steps), step_name_(step_name) {
  if (!window.empty()) offsets_ = parse_window(window);
}

Interval Selection::narrow(model::Run& run) const {
  const Interval window = window_in(run);  // First, so that choosing ranks does not move time 0.
  keep_ranks(run);
  keep_steps(run);
  return window;
}

Interval Selection::window_in(const model::Run& run) const {
  if (!offsets_) return kAllTime;
  const std::int64_t origin_ns = time_origin_ns(run);
  const Interval window{shift_offset(offsets_->start_ns, origin_ns),
                        shift_offset(offsets_->end_ns, origin_ns)};
  std::int64_t last_ns = origin_ns;
  for (const model::Rank& rank : run.ranks) {
    for (std::size_t event = 0; event < rank.events.size(); ++event) {
      if (interval_of(rank.events, event).touches(window)) return window;
      last_ns = std::max(last_ns, rank.events.end_ns(event));
    }
  }
  throw Error(ErrorCode::kInvalidArgument,
              fmt::format("--window: {} has no event in that time. Its last event ends at {}.",
                          model::printable(run.name), model::format_duration(last_ns - origin_ns)));
}

void Selection::keep_ranks(model::Run& run) const {
  if (ranks_.empty()) return;
  std::vector<std::int64_t> numbers;
  for (const model::Rank& rank : run.ranks) {
    if (rank.number) numbers.push_back(*rank.number);
  }
  if (const auto missing = ranks_.first_missing(numbers)) {
    throw Error(ErrorCode::kInvalidArgument,
                fmt::format("--ranks: {} has no rank {}. {}.", model::printable(run.name), *missing,
                            numbers.empty() ? "It states no rank numbers: leave --ranks out"
                                            : describe_numbers(numbers)));
  }
  for (model::Rank& rank : run.ranks) {
    if (!rank.number || !ranks_.holds(*rank.number))
      rank.attributes[model::attribute::kNotShown] = "";
  }
}

void Selection::keep_steps(model::Run& run) const {
  if (steps_.empty()) return;
  const std::vector<RankWork> work = classify(run);
  const std::vector<RankSteps> found = find_steps(run, work, step_name_);
  const std::vector<std::int64_t> numbers = step_numbers(found);
  if (const auto missing = steps_.first_missing(numbers)) {
    throw Error(ErrorCode::kInvalidArgument,
                fmt::format("--steps: {} has no step {}. {}.", model::printable(run.name), *missing,
                            describe_steps(numbers, step_name_)));
  }
  for (std::size_t i = 0; i < found.size(); ++i) {
    model::Events& events = run.ranks[i].events;
    if (work[i].basis == Basis::kDevice) run.ranks[i].attributes[kHadDeviceWork] = "true";
    const auto owners = find_all_owners(run.ranks[i], run.labels, work[i], found[i]);
    std::vector<std::int64_t> starts_ns = capture_starts(run.labels, run.ranks[i]);
    events = events_of_steps(events, found[i].steps, owners, steps_);
    keep_step_times(std::move(starts_ns), found[i].steps, steps_, step_name_, run.ranks[i]);
    if (!is_shown(run.ranks[i])) continue;
    warn_of_doubtful_owners(found[i], run);
    if (events.size() == 0) run.warn("rank_without_step", "a rank has none of the chosen steps");
  }
}

}  // namespace weft::analysis
