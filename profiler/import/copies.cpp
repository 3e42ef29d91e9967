#include "profiler/import/copies.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "profiler/import/captures.h"
#include "profiler/import/decimal.h"
#include "profiler/import/device_ranks.h"
#include "profiler/import/input_files.h"
#include "profiler/import/rank_builder.h"

namespace weft::readers {
namespace {

/// No two captures begin with this many events that agree to the nanosecond.
constexpr std::size_t kEventsCompared = 16;

/// Start, duration, label and process.
using FirstEvent = std::tuple<std::int64_t, std::int64_t, model::LabelId, std::string_view>;

struct CaptureStart {
  std::vector<FirstEvent> events;  ///< Their starts count from the first.
  std::int64_t start_ns = 0;
  std::size_t slices = 0;
};

CaptureStart start_of_capture(const model::Rank& rank, const std::vector<std::uint8_t>& is_slice) {
  const model::Events& events = rank.events;
  CaptureStart start;
  std::vector<FirstEvent>& first = start.events;
  for (std::size_t event = 0; event < events.size(); ++event) {
    if (is_slice[events.label[event]] == 0) continue;
    ++start.slices;
    if (first.size() == kEventsCompared && events.start_ns[event] > std::get<0>(first.back())) {
      continue;
    }
    const FirstEvent one{events.start_ns[event], events.duration_ns[event], events.label[event],
                         unmerged_process_id(rank.tracks[events.track[event]].process_id)};
    first.insert(std::ranges::upper_bound(first, one), one);
    if (first.size() > kEventsCompared) first.pop_back();
  }
  if (!first.empty()) start.start_ns = std::get<0>(first[0]);
  for (FirstEvent& one : first) std::get<0>(one) -= start.start_ns;
  return start;
}

/// For ranks that begin alike. A merge can lose the time base, and an export moves the clock.
bool are_one_capture(const model::Rank& a, const model::Rank& b, std::int64_t b_later_ns) {
  const auto agree = [](const auto& x, const auto& y) { return !x || !y || x == y; };
  const auto base_ns = [](const model::Rank& rank) {
    return scaled_integer(attribute_or_empty(rank, kTimeBaseAttribute)).value_or(0);
  };
  if (!agree(likely_number(a), likely_number(b))) return false;
  if (attribute_or_empty(a, "device") != attribute_or_empty(b, "device")) return false;
  return b_later_ns == 0 || (base_ns(a) == 0 && b_later_ns == base_ns(b)) ||
         (base_ns(b) == 0 && -b_later_ns == base_ns(a)) ||
         (a.number && file_of(a).filename() == file_of(b).filename() &&
          attribute_or_empty(a, model::attribute::kHost) ==
              attribute_or_empty(b, model::attribute::kHost) &&
          a.attributes.contains(model::attribute::kClockError) !=
              b.attributes.contains(model::attribute::kClockError));
}

}  // namespace

std::vector<model::Rank> take_copies(model::Run& run) {
  if (run.ranks.size() < 2) return {};
  std::vector<std::uint8_t> is_slice;
  for (const model::Label& label : run.labels) {
    is_slice.push_back(model::is_slice(label.phase) && label.category != "Trace");
  }
  std::vector<CaptureStart> starts;
  for (const model::Rank& rank : run.ranks) starts.push_back(start_of_capture(rank, is_slice));
  const auto merit = [&](std::size_t i) {
    const model::Rank& rank = run.ranks[i];
    return std::tuple(starts[i].slices, rank.attributes.contains("distributed_info"),
                      -std::ssize(file_of(rank).native()));
  };
  std::map<std::vector<FirstEvent>, std::vector<std::size_t>> alike;
  std::vector<bool> is_copy(run.ranks.size());
  for (std::size_t i = 0; i < starts.size(); ++i) {
    if (starts[i].events.empty()) continue;
    std::vector<std::size_t>& known = alike[starts[i].events];
    const auto kept = std::ranges::find_if(known, [&](std::size_t other) {
      return are_one_capture(run.ranks[other], run.ranks[i],
                             starts[i].start_ns - starts[other].start_ns);
    });
    if (kept == known.end()) {
      known.push_back(i);
      continue;
    }
    const std::size_t copy = merit(i) > merit(*kept) ? std::exchange(*kept, i) : i;
    is_copy[copy] = true;
    run.warn("copy_left_out",
             about_file(file_of(run.ranks[copy]),
                        "repeats a capture that another file holds, which counts once"));
  }
  std::vector<model::Rank> ranks;
  std::vector<model::Rank> copies;
  for (std::size_t i = 0; i < is_copy.size(); ++i) {
    (is_copy[i] ? copies : ranks).push_back(std::move(run.ranks[i]));
  }
  run.ranks = std::move(ranks);
  return copies;
}

}  // namespace weft::readers
