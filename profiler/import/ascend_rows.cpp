#include "profiler/import/ascend_rows.h"

#include <algorithm>

namespace weft::readers {
namespace {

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

void categorise_ascend_rows(model::Run& run) {
  for (model::Rank& rank : run.ranks) {
    if (std::ranges::none_of(rank.tracks, is_npu_row)) continue;
    const bool has_hccl_rows = std::ranges::any_of(rank.tracks, is_hccl_row);
    for (std::size_t event = 0; event < rank.events.size(); ++event) {
      const model::Track& track = rank.tracks[rank.events.track[event]];
      const model::Label& label = run.labels[rank.events.label[event]];
      if (!label.category.empty() || !model::is_slice(label.phase)) continue;
      std::string_view category;
      if (is_npu_row(track)) category = npu_task_category(label.name, has_hccl_rows);
      if (is_hccl_row(track) && label.name.starts_with("hcom_")) category = "kernel";
      if (category.empty()) continue;
      rank.events.label[event] = run.labels.intern(label.name, category, label.phase);
    }
  }
}

}  // namespace weft::readers
