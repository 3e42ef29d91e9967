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

/// For ranks that begin alike. A merge can lose the time base.
bool are_one_capture(const model::Rank& a, const model::Rank& b, std::int64_t b_later_ns) {
  const auto agree = [](const auto& x, const auto& y) { return !x || !y || x == y; };
  const auto base_ns = [](const model::Rank& rank) {
    return scaled_integer(model::rank_attribute(rank, kTimeBaseAttribute)).value_or(0);
  };
  if (!agree(likely_number(a), likely_number(b))) return false;
  if (model::rank_attribute(a, "device") != model::rank_attribute(b, "device")) return false;
  return b_later_ns == 0 || (base_ns(a) == 0 && b_later_ns == base_ns(b)) ||
         (base_ns(b) == 0 && -b_later_ns == base_ns(a));
}

/// An export can be a part of its source, and on another clock. Its first events are in the source,
/// but for those that a window cut. Following a clock's drift changes a duration by up to 0.1%.
bool is_source_of(const model::Rank& source, const model::Rank& exported,
                  const CaptureStart& start) {
  if (file_of(source).filename() != file_of(exported).filename() &&
      !(exported.number && likely_number(source) == exported.number)) {
    return false;
  }
  std::vector<FirstEvent> missing = start.events;
  const model::Events& events = source.events;
  for (std::size_t event = 0; event < events.size() && !missing.empty(); ++event) {
    std::erase_if(missing, [&](const FirstEvent& one) {
      return std::get<2>(one) == events.label[event] &&
             std::abs(std::get<1>(one) - events.duration_ns[event]) <= std::get<1>(one) / 1000 &&
             std::get<3>(one) == unmerged_process_id(source.tracks[events.track[event]].process_id);
    });
  }
  return 2 * missing.size() < start.events.size();
}

}  // namespace

std::vector<model::Rank> take_copies(model::Run& run) {
  std::vector<std::uint8_t> is_slice;
  for (const model::Label& label : run.labels) {
    is_slice.push_back(model::is_slice(label.phase) && label.category != "Trace");
  }
  std::vector<CaptureStart> starts;
  for (const model::Rank& rank : run.ranks) {
    starts.push_back(run.ranks.size() > 1 ? start_of_capture(rank, is_slice) : CaptureStart());
  }
  const auto merit = [&](std::size_t i) {
    const model::Rank& rank = run.ranks[i];
    return std::tuple(starts[i].slices, rank.attributes.contains("distributed_info"),
                      -std::ssize(file_of(rank).native()));
  };
  std::map<std::vector<FirstEvent>, std::vector<std::size_t>> alike;
  std::vector<bool> is_copy(run.ranks.size());
  const auto leave_out = [&](std::size_t i) {
    is_copy[i] = true;
    const std::string_view exported_in = model::rank_attribute(run.ranks[i], kExportedIn);
    run.warn("copy_left_out",
             about_file(exported_in.empty() ? file_of(run.ranks[i]) : exported_in,
                        "repeats a capture that another file holds, which counts once"));
  };
  for (std::size_t i = 0; i < starts.size(); ++i) {
    if (starts[i].events.empty()) continue;
    const auto is_source = [&](const model::Rank& other) {
      return !other.attributes.contains(kExportedIn) &&
             is_source_of(other, run.ranks[i], starts[i]);
    };
    if (run.ranks[i].attributes.contains(kExportedIn) &&
        std::ranges::any_of(run.ranks, is_source)) {
      leave_out(i);
      continue;
    }
    std::vector<std::size_t>& known = alike[starts[i].events];
    const auto kept = std::ranges::find_if(known, [&](std::size_t other) {
      return are_one_capture(run.ranks[other], run.ranks[i],
                             starts[i].start_ns - starts[other].start_ns);
    });
    if (kept == known.end()) {
      known.push_back(i);
      continue;
    }
    leave_out(merit(i) > merit(*kept) ? std::exchange(*kept, i) : i);
  }
  std::vector<model::Rank> ranks;
  std::vector<model::Rank> copies;
  for (std::size_t i = 0; i < is_copy.size(); ++i) {
    run.ranks[i].attributes.erase(kExportedIn);
    (is_copy[i] ? copies : ranks).push_back(std::move(run.ranks[i]));
  }
  run.ranks = std::move(ranks);
  return copies;
}

}  // namespace weft::readers
