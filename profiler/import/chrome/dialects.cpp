#include "profiler/import/chrome/dialects.h"

#include <simdjson.h>

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "profiler/import/input_files.h"
#include "profiler/import/json/scan.h"
#include "profiler/import/ranks/building.h"

namespace weft::readers {
namespace {

// JAX stops writing at about a million.
constexpr std::size_t kJaxEventLimit = 990'000;

enum class JaxRow : std::uint8_t { kOther, kXlaOps, kStream };

/// Other rows of a device repeat the time of these, and so does "XLA Ops" on a GPU.
JaxRow jax_row(const model::Track& track) {
  if (!mentions(track.process_name, "/device:")) return JaxRow::kOther;
  if (track.thread_name.starts_with("Stream #")) return JaxRow::kStream;
  const bool has_ops =
      track.thread_name == "XLA Ops" && !mentions(track.process_name, "/device:GPU");
  return has_ops ? JaxRow::kXlaOps : JaxRow::kOther;
}

bool is_from_jax(const model::Run& run) {
  if (run.ranks.size() != 1) return false;
  const std::vector<model::Track>& tracks = run.ranks.front().tracks;
  return std::all_of(run.labels.begin(), run.labels.end(),
                     [](const model::Label& label) { return label.category.empty(); }) &&
         std::any_of(tracks.begin(), tracks.end(), [](const model::Track& track) {
           return mentions(track.process_name, "/device:") ||
                  mentions(track.process_name, "/host:CPU");
         });
}

std::string_view jax_stream_category(std::string_view name) {
  if (name.starts_with("Memcpy")) return "gpu_memcpy";
  return name.starts_with("Memset") ? "gpu_memset" : "kernel";
}

/// Without an hlo_category, the name is the best there is: "all-reduce.7".
std::string_view xla_category(std::string_view name, std::string_view args,
                              simdjson::dom::parser& parser) {
  std::string_view category;
  const bool is_stated =
      !args.empty() &&
      parser.parse(args.data(), args.size())["hlo_category"].get(category) == simdjson::SUCCESS;
  return is_stated ? category : name.substr(0, name.find('.'));
}

bool is_npu_row(const model::Track& track) {
  return track.process_name.starts_with("Ascend Hardware");
}

bool is_hccl_row(const model::Track& track) {
  return track.process_name.starts_with("HCCL") || track.process_name.starts_with("Communication");
}

std::string_view npu_task_category(std::string_view name, bool has_hccl_rows) {
  if (name.starts_with("MEMCPY")) return "gpu_memcpy";
  // The run-time's own tasks, such as EVENT_WAIT, and the parts of collectives are no compute.
  const bool is_control = std::ranges::none_of(name, [](char c) { return c >= 'a' && c <= 'z'; });
  const bool repeats_hccl = name.starts_with("Notify") || name.ends_with("AicpuKernel") ||
                            (has_hccl_rows && name.starts_with("hcom_"));
  return is_control || repeats_hccl ? "" : "kernel";
}

}  // namespace

bool split_jax_devices(model::Run& run) {
  if (!is_from_jax(run)) return false;
  model::Rank whole = std::move(run.ranks.front());
  std::vector<JaxRow> rows;
  std::map<std::string, std::size_t, NaturalOrder> devices;
  for (const model::Track& track : whole.tracks) {
    if (rows.emplace_back(jax_row(track)) != JaxRow::kOther) devices[track.process_name] = 0;
  }
  for (std::size_t next = 0; auto& [name, part] : devices) part = next++;
  std::vector<std::size_t> part_of_track;  // The host's go with the first device.
  for (const model::Track& track : whole.tracks) {
    part_of_track.push_back(devices.contains(track.process_name) ? devices[track.process_name] : 0);
  }
  simdjson::dom::parser parser;
  // A new table, so that analysis does not class each name with and without its category.
  const model::LabelTable plain = std::exchange(run.labels, {});
  const auto categorise = [&](model::Event& event, std::string_view args) {
    const model::Label& label = plain[event.label];
    std::string category;
    if (rows[event.track] == JaxRow::kStream) category = jax_stream_category(label.name);
    if (rows[event.track] == JaxRow::kXlaOps) {
      category.append("xla:").append(xla_category(label.name, args, parser));
    }
    event.label = run.labels.intern(label.name, category, label.phase);
  };
  run.kind = "jax";
  run.ranks =
      split_rank(whole, std::max<std::size_t>(devices.size(), 1), part_of_track, categorise);
  for (const auto& [name, part] : devices) run.ranks[part].attributes[kDeviceAttribute] = name;
  if (devices.empty()) {
    run.warn("no_device_rows",
             "has no device row called \"XLA Ops\" or \"Stream #N\", so no device work is counted");
  }
  if (whole.events.size() >= kJaxEventLimit) {
    run.warn("event_limit",
             "has about a million events, where JAX stops writing; some may be missing. Profile "
             "fewer steps");
  }
  return true;
}

void categorise_ascend_rows(model::Run& run) {
  for (model::Rank& rank : run.ranks) {
    if (std::ranges::none_of(rank.tracks, is_npu_row)) continue;
    const bool has_hccl_rows = std::ranges::any_of(rank.tracks, is_hccl_row);
    recategorise(rank, run.labels, [&](std::size_t event) -> std::string_view {
      const model::Track& track = rank.tracks[rank.events.track[event]];
      const model::Label& label = run.labels[rank.events.label[event]];
      if (!label.category.empty() || !model::is_slice(label.phase)) return "";
      if (is_npu_row(track)) return npu_task_category(label.name, has_hccl_rows);
      return is_hccl_row(track) && label.name.starts_with("hcom_") ? "kernel" : "";
    });
  }
}

}  // namespace weft::readers
