#include "profiler/analysis/selection.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <string>

#include "profiler/analysis/ranks/work.h"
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

/// The chosen steps keep their lengths, and the time of the others counts as unprofiled.
void keep_steps(const NumberList& numbers, const RankSteps& found, RankView& view) {
  const std::vector<StepIndex> owners = find_all_owners(view, found);
  std::vector<bool> is_kept;
  for (const Step& step : found.steps) {
    const bool follows = !is_kept.empty() && is_kept.back();
    is_kept.push_back(numbers.holds(step.number));
    if (is_kept.back() && !follows) view.capture_starts_ns.push_back(step.time.start_ns);
  }
  view.chosen.resize(owners.size());
  for (EventId event = 0; event < owners.size(); ++event) {
    view.chosen[event] = owners[event] != kNoStep && is_kept[owners[event]];
    if (!view.chosen[event]) view.work[event] = Work::kNone;
  }
  std::ranges::sort(view.capture_starts_ns);
  find_unprofiled_time(view);
}

std::int64_t shift_offset(std::int64_t offset_ns, std::int64_t origin_ns) {
  if (offset_ns == kAllTime.start_ns || offset_ns == kAllTime.end_ns) return offset_ns;
  const std::int64_t sum = std::clamp(origin_ns, kAllTime.start_ns, kAllTime.end_ns) + offset_ns;
  return std::clamp(sum, kAllTime.start_ns, kAllTime.end_ns);
}

}  // namespace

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

void NumberList::check_ranks(std::string_view option, const model::Run& run) const {
  std::vector<std::int64_t> numbers;
  for (const model::Rank& rank : run.ranks) {
    if (rank.number) numbers.push_back(*rank.number);
  }
  if (const auto missing = first_missing(numbers)) {
    throw Error(
        ErrorCode::kInvalidArgument,
        fmt::format("{}: {} has no rank {}. {}.", option, model::printable(run.name), *missing,
                    numbers.empty() ? "It states no rank numbers" : describe_numbers(numbers)));
  }
}

void Selection::check() const {
  const std::array lists = {NumberList("--ranks", ranks), NumberList("--steps", steps)};
  offsets();
}

std::optional<Interval> Selection::offsets() const {
  return window.empty() ? std::nullopt : std::optional(parse_window(window));
}

Interval Selection::window_in(const model::Run& run, std::int64_t origin_ns) const {
  const Interval asked = offsets().value_or(kAllTime);
  const Interval time{shift_offset(asked.start_ns, origin_ns),
                      shift_offset(asked.end_ns, origin_ns)};
  std::int64_t last_ns = origin_ns;
  for (const model::Rank& rank : run.ranks) {
    const auto events = rank.load_events();
    for (std::size_t event = 0; event < events->size(); ++event) {
      if (interval_of(*events, event).touches(time)) return time;
      last_ns = std::max(last_ns, events->end_ns(event));
    }
  }
  throw Error(ErrorCode::kInvalidArgument,
              fmt::format("--window: {} has no event in that time. Its last event ends at {}.",
                          model::printable(run.name), model::format_duration(last_ns - origin_ns)));
}

void Selection::filter_ranks(Ranks& all) const {
  const NumberList chosen("--ranks", ranks);
  if (chosen.empty()) return;
  chosen.check_ranks("--ranks", all.run());
  for (std::size_t i = 0; i < all.size(); ++i) {
    const std::optional<int> number = all.run().ranks[i].number;
    if (!number || !chosen.holds(*number)) all.hide(i);
  }
}

std::vector<model::Warning> Selection::filter_steps(Ranks& all, Steps& found) const {
  const model::Run& run = all.run();
  const NumberList chosen("--steps", steps);
  const std::vector<std::int64_t> numbers = step_numbers(found.ranks);
  if (const auto missing = chosen.first_missing(numbers)) {
    throw Error(ErrorCode::kInvalidArgument,
                fmt::format("--steps: {} has no step {}. {}.", model::printable(run.name), *missing,
                            describe_steps(numbers, step_name)));
  }
  all.narrow(
      [chosen, found](RankView& view) { keep_steps(chosen, found.ranks[view.index], view); });
  for (RankSteps& own : found.ranks) {
    std::erase_if(own.steps, [&](const Step& step) { return !chosen.holds(step.number); });
  }
  std::vector<model::Warning> doubts;
  for (const RankFacts& rank : all) {
    if (!rank.is_shown) continue;
    const RankSteps& own = found.ranks[rank.index];
    model::add_warning(doubts, "steps_by_time",
                       "a rank records no launches, so its device work counts towards the step in "
                       "which it starts",
                       own.is_by_time ? 1 : 0);
    model::add_warning(
        doubts, "work_without_step",
        "device work whose launch was not captured belongs to no step, and is left out",
        own.unlaunched_work);
    model::add_warning(doubts, "rank_without_step", "a rank has none of the chosen steps",
                       own.steps.empty() ? 1 : 0);
  }
  return doubts;
}

}  // namespace weft::analysis
