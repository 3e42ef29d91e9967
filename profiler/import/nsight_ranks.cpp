#include "profiler/import/nsight_ranks.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "profiler/import/decimal.h"
#include "profiler/import/device_ranks.h"
#include "profiler/import/placed_ranks.h"
#include "storage/model/text.h"

namespace weft::readers {
namespace {

// Within these bounds, sums and differences of times fit in 64 bits.
constexpr std::int64_t kLongestCaptureNs = std::int64_t{1} << 59;
constexpr std::int64_t kLatestCaptureNs = 6 * kLongestCaptureNs;

bool is_capture_time(std::optional<std::int64_t> ns) {
  return ns && *ns > -kLongestCaptureNs && *ns < kLongestCaptureNs;
}

std::pair<std::int64_t, std::int64_t> device_place(const NsightRows& row) {
  return {nsight_process(row.integer("globalPid").value_or(0)),
          std::max<std::int64_t>(row.integer("deviceId").value_or(0), 0)};
}

}  // namespace

NsightRanks::NsightRanks(const NsightDatabase& database) {
  run_.kind = "nsight";
  if (auto row = database.select("TARGET_INFO_SESSION_START_TIME", {"utcEpochNs"}); row.next()) {
    const std::int64_t epoch_ns = row.integer("utcEpochNs").value_or(0);
    if (epoch_ns > 0 && epoch_ns < kLatestCaptureNs) epoch_ns_ = epoch_ns;
  }
  for (auto row = database.select("MPI_RANKS", {"globalTid", "rank"}); row.next();) {
    state_rank(nsight_process(row.integer("globalTid").value_or(0)),
               row.integer("rank").value_or(-1), kWholeJob);
  }
  read_names(database);
}

/// The export also holds the job's environment and command line, which are never read.
void NsightRanks::read_names(const NsightDatabase& database) {
  for (auto row = database.select("ThreadNames", {"globalTid", "nameId"}); row.next();) {
    name_thread(row.integer("globalTid").value_or(0), database.string(row, "nameId"));
  }
  for (auto row = database.select("PROCESSES", {"globalPid", "name"}); row.next();) {
    process_names_[nsight_process(row.integer("globalPid").value_or(0))] =
        model::valid_utf8(row.bytes("name"));
  }
  for (auto row = database.select("TARGET_INFO_GPU", {"id", "name"}); row.next();) {
    device_names_[row.integer("id").value_or(kNoDevice)] = model::valid_utf8(row.bytes("name"));
  }
  for (auto row = database.select("TARGET_INFO_SYSTEM_ENV", {"name", "value"}); row.next();) {
    if (row.bytes("name") == "Hostname") host_ = model::valid_utf8(row.bytes("value"));
  }
}

void NsightRanks::name_thread(std::int64_t global_thread, std::string_view name) {
  constexpr std::string_view kMpiName = "MPI Rank ";
  thread_names_[global_thread] = name;
  if (!name.starts_with(kMpiName)) return;
  state_rank(nsight_process(global_thread),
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

std::optional<model::Event> NsightRanks::timed(const NsightRows& row, const NsightEvent& event) {
  const auto start = row.integer("start");
  const auto end = event.phase == model::Phase::kSlice ? row.integer("end") : start;
  const auto warn_of = [&](std::string_view code, std::string_view problem) {
    warn(code, fmt::format("the {} event \"{}\" {}", event.category,
                           model::printable(event.name.substr(0, 80)), problem));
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

void NsightRanks::add_device_work(const NsightRows& row, const NsightEvent& event,
                                  model::JsonWriter& args) {
  const auto work = timed(row, event);
  if (!work) return;
  const Place place = device_place(row);
  has_device_work_ = true;
  if (first_devices_.try_emplace(place.first, place.second).first->second != place.second &&
      work->link != model::kNoLink) {
    launched_devices_[{place.first, work->link}] = place.second;
  }
  add_to_stream(parts_[place], row, *work, args);
}

void NsightRanks::add_device_wait(const NsightRows& row, const NsightEvent& event,
                                  model::JsonWriter& args) {
  const auto wait = timed(row, event);
  if (!wait) return;
  const Place place = device_place(row);
  const auto own = parts_.find(place);
  add_to_stream(own != parts_.end() ? own->second : part_of(place.first, model::kNoLink), row,
                *wait, args);
}

void NsightRanks::add_to_stream(Part& part, const NsightRows& row, model::Event event,
                                model::JsonWriter& args) {
  const Place place = device_place(row);
  // A wait for a whole context has the stream 2^32 - 1, which Kineto writes as -1.
  const auto stream = static_cast<std::int32_t>(row.integer("streamId").value_or(0));
  args.field("device", place.second).field("stream", stream);
  if (const auto context = row.integer("contextId")) args.field("context", *context);
  append(part, place, stream, event, args);
}

void NsightRanks::add_host_event(const NsightRows& row, const NsightEvent& event,
                                 model::JsonWriter& args) {
  const auto host = timed(row, event);
  if (!host) return;
  const std::int64_t thread = row.integer("globalTid").value_or(0);
  Part& part = part_of(nsight_process(thread), host->link);
  if (event.phase == model::Phase::kUnfinishedSlice) {
    part.unfinished.push_back(static_cast<model::EventId>(part.rank.events.size()));
  }
  append(part, {nsight_process(thread), kNoDevice}, thread, *host, args);
}

/// A launch goes with its work. A helper process, such as a data loader, is no rank of its own.
NsightRanks::Part& NsightRanks::part_of(std::int64_t process, std::int64_t correlation) {
  const auto launched = launched_devices_.find({process, correlation});
  if (launched != launched_devices_.end()) return parts_[{process, launched->second}];
  const auto first = first_devices_.find(process);
  if (first != first_devices_.end()) return parts_[{process, first->second}];
  if (has_device_work_ && !stated_rank(process)) return parts_[*first_devices_.begin()];
  return parts_[{process, kNoDevice}];
}

void NsightRanks::append(Part& part, Place place, std::int64_t lane, model::Event event,
                         model::JsonWriter& args) {
  const auto next_track = static_cast<model::TrackId>(part.tracks.size());
  event.track =
      part.tracks.try_emplace({place.first, place.second, lane}, next_track).first->second;
  if (event.link != model::kNoLink) args.field("correlation", event.link);
  const std::string_view json = args.end_object().text();
  part.rank.events.append(event, json == "{}" ? "" : json);
}

void NsightRanks::name_tracks(Part& part) {
  part.rank.tracks.resize(part.tracks.size());
  for (const auto& [key, id] : part.tracks) {
    const auto [process, device, lane] = key;
    const std::int64_t pid = nsight_local_id(process);
    if (device == kNoDevice) {
      const std::int64_t tid = nsight_local_id(lane);
      part.rank.tracks[id] = {.process_id = std::to_string(pid),
                              .thread_id = std::to_string(tid),
                              .process_name = process_names_[process],
                              .thread_name = thread_names_[lane],
                              .process_order = pid,
                              .thread_order = tid == pid ? 0 : tid};
      continue;
    }
    const std::string& product = device_names_[device];
    part.rank.tracks[id] = {
        .process_id = fmt::format("{}/{}", pid, device),
        .thread_id = std::to_string(lane),
        .process_name = fmt::format("GPU {}{}{}", device, product.empty() ? "" : ": ", product),
        .thread_name = fmt::format("stream {}", lane),
        .process_order = pid,
        .thread_order = lane};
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
    if (key.first != kNoDevice) rank.attributes["device"] = std::to_string(key.first);
    rank.attributes["process"] = std::to_string(nsight_local_id(key.second));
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
