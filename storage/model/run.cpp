#include "storage/model/run.h"

#include <fmt/ranges.h>

#include <cstdlib>

#include "weft/error.h"

namespace weft::model {

EventId Events::append(const Event& event, std::string_view args_json) {
  label.push_back(event.label);
  track.push_back(event.track);
  start_ns.push_back(event.start_ns);
  duration_ns.push_back(event.duration_ns);
  link.push_back(event.link);
  args.append(args_json);
  return static_cast<EventId>(size() - 1);
}

std::string_view rank_attribute(const Rank& rank, std::string_view key) {
  const auto found = rank.attributes.find(key);
  return found == rank.attributes.end() ? std::string_view() : found->second;
}

void set_capture_starts(Attributes& rank_attributes, const std::vector<std::int64_t>& starts_ns) {
  rank_attributes[attribute::kCaptureStarts] = fmt::format("[{}]", fmt::join(starts_ns, ","));
}

void add_warning(std::vector<Warning>& warnings, Warning warning) {
  const auto known = std::ranges::find(warnings, warning.code, &Warning::code);
  if (known != warnings.end()) {
    known->count += warning.count;
  } else if (warning.count > 0) {
    warnings.push_back(std::move(warning));
  }
}

std::shared_ptr<const Events> Rank::load_events() const {
  if (stored) return std::make_shared<const Events>(stored->load());
  return {std::shared_ptr<const Events>(), &events};
}

void Rank::bring_into_memory() {
  if (stored) events = stored->load();
  stored.reset();
}

bool stays_in_memory(std::size_t ranks_before, std::size_t events) {
  // With their analysis, these take about 1 GB at worst.
  constexpr std::size_t kMostEvents = 4'000'000;
  // Each core works on a rank, so leaving so few on disk would save little.
  constexpr std::size_t kFewRanks = 8;
  const char* limit = std::getenv("WEFT_EVENTS_IN_MEMORY");
  if (limit == nullptr || *limit == '\0') return ranks_before < kFewRanks || events <= kMostEvents;
  char* end = nullptr;
  const double most_events = std::strtod(limit, &end);
  if (*end == '\0' && most_events >= 0) return static_cast<double>(events) <= most_events;
  throw Error(ErrorCode::kInvalidArgument,
              "WEFT_EVENTS_IN_MEMORY must be a number of events, such as 20000000 or 2e7.");
}

std::size_t Run::event_count() const {
  std::size_t count = 0;
  for (const Rank& rank : ranks) count += rank.event_count();
  return count;
}

}  // namespace weft::model
