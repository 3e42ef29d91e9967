#include "profiler/import/jax_devices.h"

#include <simdjson.h>

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "profiler/import/placed_ranks.h"

namespace weft::readers {
namespace {

// JAX stops writing at about a million.
constexpr std::size_t kJaxEventLimit = 990'000;

enum class JaxRow : std::uint8_t { kOther, kXlaOps, kStream };

bool names_process(const model::Track& track, std::string_view part) {
  return track.process_name.find(part) != std::string::npos;
}

/// Other rows of a device repeat the time of these, and so does "XLA Ops" on a GPU.
JaxRow jax_row(const model::Track& track) {
  if (!names_process(track, "/device:")) return JaxRow::kOther;
  if (track.thread_name.starts_with("Stream #")) return JaxRow::kStream;
  const bool has_ops = track.thread_name == "XLA Ops" && !names_process(track, "/device:GPU");
  return has_ops ? JaxRow::kXlaOps : JaxRow::kOther;
}

bool is_from_jax(const model::Run& run) {
  if (run.ranks.size() != 1) return false;
  const std::vector<model::Track>& tracks = run.ranks.front().tracks;
  return std::all_of(run.labels.begin(), run.labels.end(),
                     [](const model::Label& label) { return label.category.empty(); }) &&
         std::any_of(tracks.begin(), tracks.end(), [](const model::Track& track) {
           return names_process(track, "/device:") || names_process(track, "/host:CPU");
         });
}

std::string jax_stream_category(std::string_view name) {
  if (name.starts_with("Memcpy")) return "gpu_memcpy";
  return name.starts_with("Memset") ? "gpu_memset" : "kernel";
}

/// Without an hlo_category, the name is the best there is: "all-reduce.7".
std::string xla_category(std::string_view name, std::string_view args,
                         simdjson::dom::parser& parser) {
  std::string_view category;
  if (args.empty() ||
      parser.parse(args.data(), args.size())["hlo_category"].get(category) != simdjson::SUCCESS) {
    category = name.substr(0, name.find('.'));
  }
  return "xla:" + std::string(category);
}

struct JaxRoute {
  std::size_t rank = 0;
  model::TrackId track = 0;
  JaxRow row = JaxRow::kOther;
};

/// Makes the ranks and their tracks, and says where each track of `whole` went. The host's go to
/// the first rank.
std::vector<JaxRoute> route_jax_tracks(const model::Rank& whole, std::vector<model::Rank>& ranks) {
  // Shorter names first, so that TPU:2 comes before TPU:10.
  const auto key_of = [](const model::Track& track) {
    return std::pair(track.process_name.size(), track.process_name);
  };
  std::map<std::pair<std::size_t, std::string>, std::size_t> devices;
  for (const model::Track& track : whole.tracks) {
    if (jax_row(track) != JaxRow::kOther) devices[key_of(track)] = 0;
  }
  ranks.resize(std::max<std::size_t>(devices.size(), 1));
  for (model::Rank& rank : ranks) {
    rank.attributes = whole.attributes;
    leave_to_place(rank);
  }
  std::size_t next = 0;
  for (auto& [key, rank] : devices) {
    rank = next++;
    ranks[rank].attributes["device"] = key.second;
  }
  std::vector<JaxRoute> routes;
  for (const model::Track& track : whole.tracks) {
    const auto device = devices.find(key_of(track));
    const std::size_t rank = device == devices.end() ? 0 : device->second;
    routes.push_back(
        {rank, static_cast<model::TrackId>(ranks[rank].tracks.size()), jax_row(track)});
    ranks[rank].tracks.push_back(track);
  }
  return routes;
}

}  // namespace

model::Run split_jax_devices(model::Run run) {
  if (!is_from_jax(run)) return run;
  model::Run split{.kind = "jax", .attributes = run.attributes, .warnings = run.warnings};
  const model::Events& events = run.ranks.front().events;
  const std::vector<JaxRoute> routes = route_jax_tracks(run.ranks.front(), split.ranks);
  model::ArgsReader all_args(events.args);
  simdjson::dom::parser parser;
  for (std::size_t event = 0; event < events.size(); ++event) {
    const JaxRoute& route = routes[events.track[event]];
    const model::Label& label = run.labels[events.label[event]];
    const std::string_view args = all_args.at(event);
    std::string category;
    if (route.row == JaxRow::kStream) category = jax_stream_category(label.name);
    if (route.row == JaxRow::kXlaOps) category = xla_category(label.name, args, parser);
    split.ranks[route.rank].events.append(
        {split.labels.intern(label.name, category, label.phase), route.track,
         events.start_ns[event], events.duration_ns[event], events.link[event]},
        args);
  }
  for (model::Rank& rank : split.ranks) rank.events.args.seal();
  if (!split.ranks.front().attributes.contains("device")) {
    split.warn(
        "no_device_rows",
        "has no device row called \"XLA Ops\" or \"Stream #N\", so no device work is counted");
  }
  if (events.size() >= kJaxEventLimit) {
    split.warn("event_limit",
               "has about a million events, where JAX stops writing; some may be missing. Profile "
               "fewer steps");
  }
  return split;
}

}  // namespace weft::readers
