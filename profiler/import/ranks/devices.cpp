
#include <algorithm>
#include <array>
#include <charconv>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "profiler/import/input_files.h"
#include "profiler/import/ranks/passes.h"
#include "storage/model/jobs.h"

namespace weft::readers {
namespace {

/// A process that gives a device less of its kernel time only touches it in passing, as it does
/// GPU 0 before it picks its own. The second share holds where that device is known to be
/// another's.
constexpr double kStrayShare = 0.01;
constexpr double kGuestShare = 0.25;

constexpr const char* kStrayKernel = "stray_kernel";  // A category that counts as no work.

bool is_kernel_label(const model::Label& label) {
  return model::is_kernel_category(label.category);
}

void give_number(model::Rank& rank, std::optional<int> number) {
  rank.number = number;
  rank.attributes.erase(kPlacedAttribute);
}

std::vector<double> kernel_ns_by_track(const model::LabelTable& labels, const model::Rank& rank) {
  const auto is_kernel = test_labels(labels, is_kernel_label);
  std::vector<double> track_ns(rank.tracks.size());
  for (std::size_t event = 0; event < rank.events.size(); ++event) {
    if (is_kernel[rank.events.label[event]] == 0) continue;
    track_ns[rank.events.track[event]] += static_cast<double>(rank.events.duration_ns[event]);
  }
  return track_ns;
}

/// The pipeline, data and tensor ranks of "[TP01-DP00] 4000", in the order that numbers them.
std::optional<std::array<int, 3>> merged_place(std::string_view id) {
  const std::string_view label = id.substr(0, id.size() - unmerged_process_id(id).size());
  if (label.empty()) return std::nullopt;
  const auto number = [&](std::string_view key) -> int {
    if (label.find(key) == std::string_view::npos) return 0;
    const std::string_view rest = label.substr(label.find(key) + key.size());
    std::uint16_t value = 0;
    std::from_chars(rest.data(), rest.data() + rest.size(), value);
    return value;
  };
  return std::array{number("PP"), number("DP"), number("TP")};
}

std::vector<model::Rank> split_merged_file(const model::Rank& whole) {
  std::map<std::array<int, 3>, std::size_t> places;
  for (const model::Track& track : whole.tracks) {
    if (const auto place = merged_place(track.process_id)) places[*place] = 0;
  }
  if (places.size() < 2) return {};
  std::set<int> tensor_ranks;
  for (std::size_t next = 0; auto& [place, part] : places) {
    part = next++;
    tensor_ranks.insert(place[2]);
  }
  std::vector<std::size_t> part_of_track;
  for (const model::Track& track : whole.tracks) {
    const auto place = merged_place(track.process_id);
    part_of_track.push_back(place ? places[*place] : kAnyPart);
  }
  std::vector<model::Rank> parts = split_rank(whole, places.size(), part_of_track);
  if (tensor_ranks.size() < parts.size()) return parts;
  for (const auto& [place, part] : places) give_number(parts[part], place[2]);
  return parts;
}

void mark_stray_kernels(model::Rank& rank, const std::vector<bool>& is_stray, model::Run& run) {
  recategorise(rank, run.labels, [&](std::size_t event) {
    const model::Label& label = run.labels[rank.events.label[event]];
    if (!is_stray[rank.events.track[event]] || !is_kernel_label(label)) return "";
    run.warn(
        "stray_kernels",
        "a rank ran a few kernels on another GPU than its own; they are drawn, but not counted");
    return kStrayKernel;
  });
}

std::vector<model::Rank> split_by_device(model::Rank& whole, model::Run& run) {
  const std::vector<double> track_ns = kernel_ns_by_track(run.labels, whole);
  std::map<std::string, double, NaturalOrder> device_ns;
  double busiest_ns = 0;
  for (std::size_t track = 0; track < track_ns.size(); ++track) {
    if (track_ns[track] == 0) continue;
    busiest_ns = std::max(busiest_ns, device_ns[whole.tracks[track].process_id] += track_ns[track]);
  }
  if (device_ns.size() < 2) return {};
  // In a job of several processes, the busiest device is the rank that the file states.
  const bool is_stated =
      whole.number && model::count_attribute(whole, model::attribute::kWorldSize) > 1;
  std::map<std::string_view, std::size_t> devices;
  for (const auto& [device, ns] : device_ns) {
    if (is_stated && ns == busiest_ns && devices.empty()) devices.emplace(device, 0);
  }
  for (const auto& [device, ns] : device_ns) {
    if (ns >= (is_stated ? kGuestShare : kStrayShare) * busiest_ns)
      devices.emplace(device, devices.size());
  }
  std::vector<std::size_t> part_of_track;
  std::vector<bool> is_stray;
  for (const model::Track& track : whole.tracks) {
    const auto device = devices.find(track.process_id);
    part_of_track.push_back(device == devices.end() ? kAnyPart : device->second);
    is_stray.push_back(device == devices.end());
  }
  mark_stray_kernels(whole, is_stray, run);
  if (devices.size() < 2) return {};
  std::vector<model::Rank> parts = split_rank(whole, devices.size(), part_of_track);
  for (const auto& [device, part] : devices) {
    parts[part].attributes[kDeviceAttribute] = device;
    if (is_stated) give_number(parts[part], std::nullopt);
    parts[part].attributes.erase(model::attribute::kWorldSize);  // It counts processes.
  }
  if (is_stated) {
    parts[0].number = whole.number;
    parts[0].attributes = whole.attributes;
  }
  return parts;
}

}  // namespace

bool fold_stray_ranks(model::Run& run) {
  std::vector<double> kernel_ns;
  std::map<std::pair<std::string, std::string>, std::size_t> busiest;  // By file and process.
  const auto key_of = [&](std::size_t i, const char* key) {
    return std::pair<std::string, std::string>(file_of(run.ranks[i]),
                                               model::rank_attribute(run.ranks[i], key));
  };
  for (std::size_t i = 0; i < run.ranks.size(); ++i) {
    const std::vector<double> track_ns = kernel_ns_by_track(run.labels, run.ranks[i]);
    const double ns =
        kernel_ns.emplace_back(std::accumulate(track_ns.begin(), track_ns.end(), 0.0));
    std::size_t& best = busiest.try_emplace(key_of(i, kProcessAttribute), i).first->second;
    if (ns > kernel_ns[best]) best = i;
  }
  std::set<std::pair<std::string, std::string>> owned;
  for (const auto& [process, i] : busiest) owned.insert(key_of(i, kDeviceAttribute));
  std::vector<bool> is_stray(run.ranks.size());
  for (std::size_t i = 0; i < run.ranks.size(); ++i) {
    const std::size_t home = busiest[key_of(i, kProcessAttribute)];
    const double share = owned.contains(key_of(i, kDeviceAttribute)) ? kGuestShare : kStrayShare;
    is_stray[i] = kernel_ns[i] < share * kernel_ns[home];
    if (!is_stray[i]) continue;
    mark_stray_kernels(run.ranks[i], std::vector(run.ranks[i].tracks.size(), true), run);
    append_events(run.ranks[home], run.ranks[i]);
  }
  return !take_ranks(run, is_stray).empty();
}

void split_device_ranks(model::Run& run) {
  for (model::Rank& whole : std::exchange(run.ranks, {})) {
    std::vector<model::Rank> parts = split_merged_file(whole);
    if (parts.empty()) parts = split_by_device(whole, run);
    if (parts.empty()) parts.push_back(std::move(whole));
    std::ranges::move(parts, std::back_inserter(run.ranks));
  }
}

std::string_view unmerged_process_id(std::string_view id) {
  const std::size_t end = id.find("] ");
  return id.starts_with("[TP") && end != std::string_view::npos ? id.substr(end + 2) : id;
}

}  // namespace weft::readers
