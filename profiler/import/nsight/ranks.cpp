#include "profiler/import/nsight/ranks.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "profiler/import/input_error.h"
#include "profiler/import/json/decimal.h"
#include "profiler/import/ranks/passes.h"

namespace weft::readers {
namespace {

// Within these bounds, sums and differences of times fit in 64 bits.
constexpr std::int64_t kLongestCaptureNs = std::int64_t{1} << 59;
constexpr std::int64_t kLatestCaptureNs = 6 * kLongestCaptureNs;

bool is_capture_time(std::optional<std::int64_t> ns) {
  return ns && *ns > -kLongestCaptureNs && *ns < kLongestCaptureNs;
}

std::pair<std::int64_t, std::int64_t> device_place(const NsightRows& row) {
  return {nsight_process(row, "globalPid"),
          std::max<std::int64_t>(row.integer("deviceId").value_or(0), 0)};
}

/// The id that the system gave a thread, or a process from nsight_process().
std::int64_t nsight_local_id(std::int64_t id) { return id & ((1 << kNsightIdBits) - 1); }

}  // namespace

/// The export also holds the job's environment and command line, which are never read.
NsightRanks::NsightRanks(NsightTables& tables) {
  if (auto row = tables.select("TARGET_INFO_SESSION_START_TIME", {"utcEpochNs"}); row.next()) {
    const std::int64_t epoch_ns = row.integer("utcEpochNs").value_or(0);
    if (epoch_ns > 0 && epoch_ns < kLatestCaptureNs) epoch_ns_ = epoch_ns;
  }
  for (auto row = tables.select("MPI_RANKS", {"globalTid", "rank"}); row.next();) {
    state_rank(nsight_process(row, "globalTid"), row.integer("rank").value_or(-1), kWholeJob);
  }
  for (auto row = tables.select("ThreadNames", {"globalTid", "nameId"}); row.next();) {
    name_thread(row.integer("globalTid").value_or(0), tables.string(row, "nameId"));
  }
  for (auto row = tables.select("PROCESSES", {"globalPid", "name"}); row.next();) {
    process_names_[nsight_process(row, "globalPid")] = model::valid_utf8(row.bytes("name"));
  }
  for (auto row = tables.select("TARGET_INFO_GPU", {"id", "name"}); row.next();) {
    device_names_[row.integer("id").value_or(kNoDevice)] = model::valid_utf8(row.bytes("name"));
  }
  for (auto row = tables.select("TARGET_INFO_SYSTEM_ENV", {"name", "value"}); row.next();) {
    if (row.bytes("name") == "Hostname") host_ = model::valid_utf8(row.bytes("value"));
  }
}

void NsightRanks::name_thread(std::int64_t global_thread, std::string_view name) {
  constexpr std::string_view kMpiName = "MPI Rank ";
  thread_names_[global_thread] = name;
  if (!name.starts_with(kMpiName)) return;
  state_rank(global_thread >> kNsightIdBits,
             scaled_integer(name.substr(kMpiName.size())).value_or(-1), kWholeJob);
}

void NsightRanks::state_rank(std::int64_t process, std::int64_t rank, std::int64_t group_size) {
  if (rank < 0 || rank >= group_size || rank > std::numeric_limits<int>::max()) return;
  stated_ranks_[process][group_size].insert(static_cast<int>(rank));
}

std::optional<int> NsightRanks::stated_rank(std::int64_t process) const {
  const auto groups = stated_ranks_.find(process);
  if (groups == stated_ranks_.end()) return std::nullopt;
  const std::set<int>& ranks = groups->second.rbegin()->second;
  return ranks.size() == 1 ? std::optional(*ranks.begin()) : std::nullopt;
}

std::optional<model::Event> NsightRanks::timed(const NsightRows& row, const EventLabel& event) {
  const auto start = row.integer("start");
  const auto end = event.phase == model::Phase::kSlice ? row.integer("end") : start;
  const auto warn_of = [&](model::WarningCode code, std::string_view problem) {
    warn(code, fmt::format("the {} event \"{}\" {}", event.category, excerpt(event.name), problem));
  };
  if (!start || !end || !is_capture_time(start) || !is_capture_time(end)) {
    warn_of("impossible_time", "has no usable time and was left out");
    return std::nullopt;
  }
  if (*end < *start) warn_of("negative_duration", "has a negative duration, taken as 0");
  if (event.phase == model::Phase::kUnfinishedSlice) {
    warn_of("unfinished_range", "was still open when the capture ended");
  }
  last_ns_ = std::max(last_ns_, epoch_ns_ + std::max(*start, *end));
  return model::Event{.label = run_.labels.intern(event.name, event.category, event.phase),
                      .start_ns = epoch_ns_ + *start,
                      .duration_ns = std::max<std::int64_t>(*end - *start, 0),
                      .link = row.integer("correlationId").value_or(model::kNoLink)};
}

void NsightRanks::add_device_work(const NsightRows& row, const EventLabel& event, EventArgs& args) {
  const auto work = timed(row, event);
  if (!work) return;
  const Place place = device_place(row);
  if (first_devices_.try_emplace(place.first, place.second).first->second != place.second &&
      work->link != model::kNoLink) {
    launched_devices_[{place.first, work->link}] = place.second;
  }
  add_to_stream(parts_[place], place, row, *work, args);
}

void NsightRanks::add_device_wait(const NsightRows& row, const EventLabel& event, EventArgs& args) {
  const auto wait = timed(row, event);
  if (!wait) return;
  const Place place = device_place(row);
  const auto own = parts_.find(place);
  add_to_stream(own != parts_.end() ? own->second : part_of(place.first, model::kNoLink), place,
                row, *wait, args);
}

void NsightRanks::add_to_stream(Part& part, Place place, const NsightRows& row, model::Event event,
                                EventArgs& args) {
  // A wait for a whole context has the stream 2^32 - 1, which Kineto writes as -1.
  const auto stream = static_cast<std::int32_t>(row.integer("streamId").value_or(0));
  args.field("device", place.second).field("stream", stream);
  if (const auto context = row.integer("contextId")) args.field("context", *context);
  append(part, place, stream, event, args);
}

void NsightRanks::add_host_event(const NsightRows& row, const EventLabel& event, EventArgs& args) {
  const auto host = timed(row, event);
  if (!host) return;
  const std::int64_t thread = row.integer("globalTid").value_or(0);
  Part& part = part_of(thread >> kNsightIdBits, host->link);
  if (event.phase == model::Phase::kUnfinishedSlice) {
    part.unfinished.push_back(static_cast<model::EventId>(part.rank.events.size()));
  }
  append(part, {thread >> kNsightIdBits, kNoDevice}, thread, *host, args);
}

/// A launch goes with its work. A helper process, such as a data loader, is no rank of its own.
NsightRanks::Part& NsightRanks::part_of(std::int64_t process, std::int64_t correlation) {
  const auto launched = launched_devices_.find({process, correlation});
  if (launched != launched_devices_.end()) return parts_[{process, launched->second}];
  const auto first = first_devices_.find(process);
  if (first != first_devices_.end()) return parts_[{process, first->second}];
  if (!first_devices_.empty() && !stated_rank(process)) return parts_[*first_devices_.begin()];
  return parts_[{process, kNoDevice}];
}

void NsightRanks::append(Part& part, Place place, std::int64_t lane, model::Event event,
                         EventArgs& args) {
  const auto next_track = static_cast<model::TrackId>(part.tracks.size());
  event.track =
      part.tracks.try_emplace({place.first, place.second, lane}, next_track).first->second;
  if (event.link != model::kNoLink) args.field("correlation", event.link);
  part.rank.events.append(event, args.finish());
}

void NsightRanks::name_tracks(Part& part) {
  part.rank.tracks.resize(part.tracks.size());
  for (const auto& [key, id] : part.tracks) {
    const auto [process, device, lane] = key;
    const std::int64_t pid = nsight_local_id(process);
    part.rank.tracks[id] =
        device == kNoDevice
            ? thread_track(pid, nsight_local_id(lane), process_names_[process], thread_names_[lane])
            : stream_track(pid, device, lane, device_names_[device]);
  }
}

model::Run NsightRanks::finish() && {
  std::map<Place, Part*> by_device;
  for (auto& [place, part] : parts_) {
    name_tracks(part);
    model::Events& events = part.rank.events;
    for (const model::EventId event : part.unfinished) {
      events.duration_ns[event] = last_ns_ - events.start_ns[event];
    }
    events.args.seal();
    by_device[{place.second, place.first}] = &part;
    part.rank.number = stated_rank(place.first);
  }
  for (const auto& [key, part] : by_device) {
    model::Rank& rank = part->rank;
    if (!host_.empty()) rank.attributes[model::attribute::kHost] = host_;
    if (key.first != kNoDevice) rank.attributes[kDeviceAttribute] = std::to_string(key.first);
    rank.attributes[kProcessAttribute] = std::to_string(nsight_local_id(key.second));
    run_.ranks.push_back(std::move(rank));
  }
  fold_stray_ranks(run_);
  std::set<int> stated;
  for (const model::Rank& rank : run_.ranks) {
    if (rank.number) stated.insert(*rank.number);
  }
  // What processes say of themselves is no use unless it tells all the ranks apart.
  if (stated.size() != run_.ranks.size()) std::ranges::for_each(run_.ranks, leave_to_place);
  return std::move(run_);
}

}  // namespace weft::readers
