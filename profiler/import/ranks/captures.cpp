
#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <set>
#include <span>
#include <string>
#include <unordered_set>

#include <map>
#include <tuple>
#include <utility>
#include "profiler/import/input_files.h"
#include "profiler/import/json/decimal.h"
#include "profiler/import/ranks/passes.h"
#include "profiler/system/threads.h"

namespace weft::readers {
namespace {

/// Calls `change` with the rank's events in memory, and leaves them where they were.
template <typename Change>
void change_events(model::Rank& rank, store::Spill& spill, const Change& change) {
  const bool was_stored = rank.stored != nullptr;
  rank.bring_into_memory();
  change();
  if (was_stored) spill.put_away(rank);
}

void append_capture(model::Rank& rank, const model::Rank& later) {
  // Some ids start over in each capture. Moving those out of the way keeps their pairs apart.
  constexpr std::uint64_t kLinkStride = std::uint64_t{1} << 40;
  std::vector<std::int64_t>& links = rank.events.link;
  const std::unordered_set<std::int64_t> taken(links.begin(), links.end());
  append_events(rank, later);
  for (std::int64_t& link : std::span(links).last(later.events.size())) {
    while (link != model::kNoLink && taken.contains(link)) {
      link = static_cast<std::int64_t>(static_cast<std::uint64_t>(link) + kLinkStride);
    }
  }
}

/// Appends `later` to `rank` if it is another capture by the same process, at another time.
bool join_capture(model::Rank& rank, model::Rank& later, const model::LabelTable& labels,
                  store::Spill& spill) {
  if (rank.event_count() + later.event_count() > std::numeric_limits<model::EventId>::max()) {
    return false;
  }
  for (const char* key : {model::attribute::kHost, model::attribute::kWorldSize}) {
    if (model::rank_attribute(rank, key) != model::rank_attribute(later, key)) return false;
  }
  const CaptureExtent first = extent_of_capture(rank, labels);
  const CaptureExtent second = extent_of_capture(later, labels);
  if (first.process_id != second.process_id) return false;
  // By name, step 10 comes before step 2: a capture can belong between two that are joined.
  const auto events = rank.load_events();
  for (std::size_t event = 0; event < events->size(); ++event) {
    if (events->start_ns[event] <= second.end_ns && events->end_ns(event) >= second.start_ns)
      return false;
  }
  const bool was_stored = later.stored != nullptr;
  later.bring_into_memory();
  change_events(rank, spill, [&] { append_capture(rank, later); });
  later.events = model::Events();
  if (was_stored && !rank.stored) spill.put_away(rank);
  std::string& starts = rank.attributes[model::attribute::kCaptureStarts];
  if (starts.empty()) starts = fmt::format("[{}]", first.start_ns);
  starts.insert(starts.size() - 1, fmt::format(",{}", second.start_ns));
  return true;
}

/// No two captures begin with this many events that agree to the nanosecond.
constexpr std::size_t kEventsCompared = 16;

/// An export follows a clock's drift, which changes a duration by at most one part in this many.
constexpr std::int64_t kDriftParts = 1000;

struct FirstEvent {
  std::int64_t start_ns = 0;
  std::int64_t duration_ns = 0;
  model::LabelId label = 0;
  std::string_view process_id;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads a defaulted <=>.
  auto operator<=>(const FirstEvent&) const = default;
};

struct CaptureStart {
  std::vector<FirstEvent> events;  ///< Their starts count from the first.
  std::int64_t start_ns = 0;
  std::size_t slices = 0;
};

CaptureStart start_of_capture(const model::Rank& rank, const std::vector<char>& is_slice) {
  const auto loaded = rank.load_events();
  const model::Events& events = *loaded;
  CaptureStart start;
  std::vector<FirstEvent>& first = start.events;
  for (std::size_t event = 0; event < events.size(); ++event) {
    if (is_slice[events.label[event]] == 0) continue;
    ++start.slices;
    if (first.size() == kEventsCompared && events.start_ns[event] > first.back().start_ns) {
      continue;
    }
    const FirstEvent one{events.start_ns[event], events.duration_ns[event], events.label[event],
                         unmerged_process_id(rank.tracks[events.track[event]].process_id)};
    first.insert(std::ranges::upper_bound(first, one), one);
    if (first.size() > kEventsCompared) first.pop_back();
  }
  if (!first.empty()) start.start_ns = first[0].start_ns;
  for (FirstEvent& one : first) one.start_ns -= start.start_ns;
  return start;
}

/// For ranks that begin alike. A merge can lose the time base.
bool are_one_capture(const model::Rank& a, const model::Rank& b, std::int64_t b_later_ns) {
  const auto agree = [](const auto& x, const auto& y) { return !x || !y || x == y; };
  const auto base_ns = [](const model::Rank& rank) {
    return scaled_integer(model::rank_attribute(rank, kTimeBaseAttribute)).value_or(0);
  };
  if (!agree(likely_number(a), likely_number(b))) return false;
  if (model::rank_attribute(a, kDeviceAttribute) != model::rank_attribute(b, kDeviceAttribute))
    return false;
  return b_later_ns == 0 || (base_ns(a) == 0 && b_later_ns == base_ns(b)) ||
         (base_ns(b) == 0 && -b_later_ns == base_ns(a));
}

/// An export can be a part of its source, and on another clock. Its first events are in the source,
/// but for those that a window cut. Those are taken to be under half.
bool is_source_of(const model::Rank& source, const model::Rank& exported,
                  const CaptureStart& start) {
  if (file_of(source).filename() != file_of(exported).filename() &&
      !(exported.number && likely_number(source) == exported.number)) {
    return false;
  }
  std::vector<FirstEvent> missing = start.events;
  const auto loaded = source.load_events();
  const model::Events& events = *loaded;
  for (std::size_t event = 0; event < events.size() && !missing.empty(); ++event) {
    std::erase_if(missing, [&](const FirstEvent& one) {
      return one.label == events.label[event] &&
             std::abs(one.duration_ns - events.duration_ns[event]) <=
                 one.duration_ns / kDriftParts &&
             one.process_id == unmerged_process_id(source.tracks[events.track[event]].process_id);
    });
  }
  return 2 * missing.size() < start.events.size();
}

}  // namespace

CaptureExtent extent_of_capture(const model::Rank& rank, const model::LabelTable& labels) {
  CaptureExtent extent;
  const auto loaded = rank.load_events();
  const model::Events& events = *loaded;
  for (std::size_t event = 0; event < events.size(); ++event) {
    extent.start_ns = std::min(extent.start_ns, events.start_ns[event]);
    extent.end_ns = std::max(extent.end_ns, events.end_ns(event));
    if (!extent.process_id.empty()) continue;
    const std::string& category = labels[events.label[event]].category;
    if (category == "cpu_op" || category == "cuda_runtime" || category == "Operator" ||
        category == "Runtime") {
      extent.process_id = rank.tracks[events.track[event]].process_id;
    }
  }
  return extent;
}

void lend_time_base(model::Run& run, store::Spill& spill) {
  // Kineto rounds the base down to a quarter of a year.
  constexpr std::int64_t kLatestRelativeNs = 2 * 7'889'238'000'000'000;
  std::set<std::string> bases;
  for (const model::Rank& rank : run.ranks) {
    if (rank.attributes.contains(kTimeBaseAttribute)) {
      bases.emplace(model::rank_attribute(rank, kTimeBaseAttribute));
    }
  }
  const std::int64_t base_ns = bases.size() == 1 ? scaled_integer(*bases.begin()).value_or(0) : 0;
  constexpr std::int64_t kLatestBaseNs = INT64_MAX / 4;  // Times that are added to it must fit.
  if (base_ns <= 0 || base_ns > kLatestBaseNs) return;
  for (model::Rank& rank : run.ranks) {
    if (!rank.attributes.contains(kCutOffAttribute) ||
        rank.attributes.contains(kTimeBaseAttribute) ||
        extent_of_capture(rank, run.labels).end_ns > kLatestRelativeNs) {
      continue;
    }
    change_events(rank, spill, [&] {
      for (std::int64_t& start_ns : rank.events.start_ns) start_ns += base_ns;
    });
    rank.attributes[kTimeBaseAttribute] = *bases.begin();
    run.warn("time_base_guessed",
             about_file(file_of(rank),
                        "is cut off before its time base, so that of the other files is used"));
  }
}

std::vector<model::Rank> take_copies(model::Run& run) {
  const auto is_slice = test_labels(run.labels, [](const model::Label& label) {
    return model::is_slice(label.phase) && label.category != "Trace";
  });
  std::vector<CaptureStart> starts(run.ranks.size());
  system::for_each_index(starts.size() > 1 ? starts.size() : 0, [&](std::size_t i) {
    starts[i] = start_of_capture(run.ranks[i], is_slice);
  });
  const auto merit = [&](std::size_t i) {
    const model::Rank& rank = run.ranks[i];
    return std::tuple(starts[i].slices, rank.attributes.contains(kDistributedAttribute),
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
  for (model::Rank& rank : run.ranks) rank.attributes.erase(kExportedIn);
  return take_ranks(run, is_copy);
}

void drop_front_ends(model::Run& run) {
  const auto is_device_work = test_labels(run.labels, [](const model::Label& label) {
    return model::is_kernel_category(label.category) || label.category.starts_with("gpu_mem") ||
           label.name.starts_with("gloo:") || label.name.starts_with("nccl:");
  });
  const auto works = [&](const model::Rank& rank) {
    return std::ranges::any_of(rank.load_events()->label,
                               [&](auto id) { return is_device_work[id] != 0; });
  };
  const auto is_worker = [&](const model::Rank& rank) {
    return likely_number(rank) && works(rank);
  };
  if (std::ranges::none_of(run.ranks, is_worker)) return;
  std::erase_if(run.ranks, [&](const model::Rank& rank) {
    // A file that is cut off may have lost both.
    if (likely_number(rank) || rank.attributes.contains(kCutOffAttribute) || works(rank))
      return false;
    run.warn("not_a_rank", about_file(file_of(rank),
                                      "has no rank and no device work, as a server's "
                                      "front end has none, and was left out"));
    return true;
  });
}

void join_captures(model::Run& run, store::Spill& spill) {
  std::map<std::pair<std::optional<int>, std::string>, std::vector<std::size_t>> earlier;
  std::vector<model::Rank> kept;
  for (model::Rank& rank : run.ranks) {
    const auto number = likely_number(rank);
    const std::string device(model::rank_attribute(rank, kDeviceAttribute));
    std::vector<std::size_t>& alike = earlier[{number, device}];
    const auto joins = [&](std::size_t i) {
      return join_capture(kept[i], rank, run.labels, spill);
    };
    if ((number || !device.empty()) && std::ranges::any_of(alike, joins)) {
      run.warn("captures_joined",
               about_file(file_of(rank),
                          fmt::format("is another capture of {} and was joined to it",
                                      number ? fmt::format("rank {}", *number) : "a rank")));
    } else {
      alike.push_back(kept.size());
      kept.push_back(std::move(rank));
    }
  }
  run.ranks = std::move(kept);
}

}  // namespace weft::readers
