#include "profiler/analysis/work.h"

#include <algorithm>
#include <string_view>

#include "profiler/analysis/families.h"
#include "profiler/analysis/intervals.h"

namespace weft::analysis {
namespace {

// What a label's events are under each basis.
struct LabelRole {
  Work on_device = Work::kNone;
  Work on_host = Work::kNone;
  bool occupies_thread = false;  // Host communication that runs on the thread it is drawn on.
};

Work device_work(std::string_view name, std::string_view category) {
  const bool kernel = category == "kernel" || category == "Kernel";
  const bool copy = category == "gpu_memcpy" || category == "gpu_memset" || category == "Memcpy" ||
                    category == "Memset";
  if (!kernel && !copy) return Work::kNone;
  if (communication_family(name)) return Work::kCommunication;
  // Some ROCm versions report copies and fills as kernels.
  if (copy || name.starts_with("__amd_rocclr_copy") || name.starts_with("__amd_rocclr_fill")) {
    return Work::kLocalCopy;
  }
  return Work::kCompute;
}

Work host_work(std::string_view name, std::string_view category) {
  if (category == "weft_comm") return Work::kCommunication;
  if (category == "weft_compute") return Work::kCompute;
  if (category == "weft_copy") return Work::kLocalCopy;
  if (category == "gpu_user_annotation") return Work::kNone;
  if (name.starts_with("gloo:")) return Work::kCommunication;
  return name.starts_with("aten::") ? Work::kCompute : Work::kNone;
}

LabelRole role_of(const model::Label& label) {
  if (!model::is_slice(label.phase)) return {};
  const Work on_host = host_work(label.name, label.category);
  // These two are drawn on the caller's thread until it waits, and it may compute meanwhile.
  const bool posted = label.name.starts_with("gloo:send") || label.name.starts_with("gloo:recv");
  return {device_work(label.name, label.category), on_host,
          on_host == Work::kCommunication && !posted};
}

// A thread does one thing at a time: the copies and sums that a collective makes on its own thread
// are part of it, and hide nothing.
void drop_work_inside_communication(const model::Rank& rank, const std::vector<LabelRole>& roles,
                                    std::vector<Work>& work) {
  const model::Events& events = rank.events;
  std::vector<std::vector<Interval>> spans;
  for (std::size_t event = 0; event < events.size(); ++event) {
    if (!roles[events.label[event]].occupies_thread) continue;
    spans.resize(std::max<std::size_t>(spans.size(), events.track[event] + 1));
    spans[events.track[event]].push_back(interval_of(events, event));
  }
  const std::vector<IntervalSet> occupied(spans.begin(), spans.end());
  for (std::size_t event = 0; event < events.size(); ++event) {
    if (work[event] != Work::kCompute || events.track[event] >= occupied.size()) continue;
    const Interval interval = interval_of(events, event);
    const std::int64_t inside_ns = occupied[events.track[event]].covered_ns(interval);
    if (inside_ns > 0 && inside_ns == interval.length_ns()) work[event] = Work::kNone;
  }
}

RankWork classify_rank(const model::Rank& rank, const std::vector<LabelRole>& roles) {
  const auto& labels = rank.events.label;
  const bool on_device = std::any_of(labels.begin(), labels.end(), [&](model::LabelId label) {
    return roles[label].on_device != Work::kNone;
  });
  RankWork work{on_device ? Basis::kDevice : Basis::kHost, {}};
  work.events.reserve(labels.size());
  for (const model::LabelId label : labels) {
    work.events.push_back(on_device ? roles[label].on_device : roles[label].on_host);
  }
  if (!on_device) drop_work_inside_communication(rank, roles, work.events);
  return work;
}

}  // namespace

const char* basis_name(Basis basis) { return basis == Basis::kDevice ? "device" : "host"; }

const char* work_name(Work work) {
  switch (work) {
    case Work::kCompute:
      return "compute";
    case Work::kCommunication:
      return "communication";
    case Work::kLocalCopy:
      return "copy";
    case Work::kNone:
      break;
  }
  return "none";
}

std::vector<RankWork> classify(const model::Run& run) {
  std::vector<LabelRole> roles;
  roles.reserve(run.labels.size());
  for (const model::Label& label : run.labels) roles.push_back(role_of(label));
  std::vector<RankWork> work;
  work.reserve(run.ranks.size());
  for (const model::Rank& rank : run.ranks) work.push_back(classify_rank(rank, roles));
  return work;
}

}  // namespace weft::analysis
