#include "profiler/analysis/work.h"

#include <algorithm>
#include <string_view>

#include "profiler/analysis/async_parallel.h"
#include "profiler/analysis/declared.h"
#include "profiler/analysis/device_mark.h"
#include "profiler/analysis/families.h"
#include "profiler/analysis/intervals.h"
#include "profiler/analysis/launches.h"
#include "profiler/analysis/parallel.h"
#include "profiler/analysis/rules.h"
#include "profiler/analysis/search_near.h"
#include "profiler/analysis/unprofiled.h"

namespace weft::analysis {
namespace {

// What a label's events are under each basis.
struct LabelRole {
  Work on_device = Work::kNone;
  Work on_host = Work::kNone;
  bool occupies_thread = false;  // Host communication that runs on the thread it is drawn on.
  bool is_device_work = false;
  bool is_host_collective = false;
};

Verdict xla_verdict(std::string_view hlo_category) {
  const std::string rule = "hlo_category " + std::string(hlo_category);
  if (is_xla_collective(hlo_category)) return {Work::kCommunication, rule};
  // These enclose other ops, and would hide the collectives among them.
  const bool encloses =
      hlo_category == "while" || hlo_category == "conditional" || hlo_category == "call";
  return {encloses ? Work::kNone : Work::kCompute, rule};
}

Verdict mtia_verdict(std::string_view name) {
  if (name.starts_with("hccl::")) return {Work::kCommunication, "HCCL"};
  if (name.starts_with("pe_exe")) return {Work::kCompute, "MTIA compute"};
  if (name.starts_with("dma_request")) return {Work::kLocalCopy, "MTIA transfer"};
  return {Work::kNone, name.starts_with("event_") ? "MTIA bookkeeping" : "no rule"};
}

std::optional<Verdict> device_verdict(std::string_view name, std::string_view category) {
  constexpr std::string_view kXla = "xla:";
  if (category.starts_with(kXla)) return xla_verdict(category.substr(kXla.size()));
  if (category == "mtia_ccp_events") return mtia_verdict(name);
  const bool kernel = model::is_kernel_category(category);
  const bool copy = category == "gpu_memcpy" || category == "gpu_memset" || category == "Memcpy" ||
                    category == "Memset";
  if (!kernel && !copy) return std::nullopt;
  if (const auto family = communication_family(name)) {
    return Verdict{Work::kCommunication, std::string(*family)};
  }
  if (copy) return Verdict{Work::kLocalCopy, "local copy or fill"};
  if (name == "CUDA graph") return Verdict{Work::kUnknown, "its kernels were not recorded"};
  // Some ROCm versions report copies and fills as kernels.
  if (name.starts_with("__amd_rocclr_copy") || name.starts_with("__amd_rocclr_fill")) {
    return Verdict{Work::kLocalCopy, "ROCm copy or fill"};
  }
  return Verdict{Work::kCompute, "any other kernel"};
}

std::optional<Verdict> host_verdict(std::string_view name, std::string_view category) {
  if (category == "weft_comm") return Verdict{Work::kCommunication, "weft"};
  if (category == "weft_compute") return Verdict{Work::kCompute, "weft"};
  if (category == "weft_copy") return Verdict{Work::kLocalCopy, "weft"};
  if (category == "gpu_user_annotation" || category == "cuda_sync") return std::nullopt;
  if (is_host_collective(name)) {
    return Verdict{Work::kCommunication, name.starts_with("mpi:") ? "MPI" : "Gloo"};
  }
  if (name.starts_with("aten::")) return Verdict{Work::kCompute, "PyTorch operator"};
  return Verdict{Work::kNone, "no rule"};
}

LabelVerdicts judge_label(const model::Label& label, const Rules& rules) {
  if (!model::is_slice(label.phase)) return {};
  LabelVerdicts verdicts{device_verdict(label.name, label.category), {}};
  if (!verdicts.device) verdicts.host = host_verdict(label.name, label.category);
  std::optional<Verdict>& verdict = verdicts.device ? verdicts.device : verdicts.host;
  if (!verdict) return {};
  const bool was_work = verdict->work != Work::kNone;
  const auto rule = std::find_if(rules.begin(), rules.end(),
                                 [&](const Rule& one) { return one.matches(label.name); });
  if (rule != rules.end()) *verdict = {rule->work, rule->text(), true};
  verdicts.is_device_work = verdicts.device && (was_work || verdict->work != Work::kNone);
  return verdicts;
}

LabelRole role_of(const model::Label& label, const LabelVerdicts& verdicts) {
  const Work on_host = verdicts.host ? verdicts.host->work : Work::kNone;
  return {verdicts.device ? verdicts.device->work : Work::kNone, on_host,
          on_host == Work::kCommunication && !is_posted_message(label.name),
          verdicts.is_device_work,
          on_host == Work::kCommunication && is_host_collective(label.name)};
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

// With gloo or MPI on GPUs, the host moves the data. Beside NCCL they carry only control messages,
// and an idle server waits in them.
void add_host_collectives(const model::LabelTable& labels, const model::Rank& rank,
                          const std::vector<LabelRole>& roles, RankWork& work) {
  if (std::ranges::none_of(roles, &LabelRole::is_host_collective)) return;
  for (std::size_t event = 0; event < work.events.size(); ++event) {
    if (work.events[event] == Work::kCommunication &&
        !labels[rank.events.label[event]].name.starts_with("Memcpy"))
      return;
  }
  for (std::size_t event = 0; event < work.events.size(); ++event) {
    if (roles[rank.events.label[event]].is_host_collective)
      work.events[event] = Work::kCommunication;
  }
}

// A stream runs its kernels in order. One that starts inside the communication before it, and
// outlasts that, is a programmatic dependent launch.
void find_early_launches(const model::LabelTable& labels, const model::Rank& rank, RankWork& work) {
  const model::Events& events = rank.events;
  std::vector<std::vector<model::EventId>> streams(rank.tracks.size());
  for (model::EventId event = 0; event < events.size(); ++event) {
    if (work.events[event] == Work::kCommunication) streams[events.track[event]].push_back(event);
  }
  for (auto& stream : streams) sort_outermost_first(events, stream);
  std::vector<std::size_t> places(streams.size());
  for (model::EventId event = 0; event < events.size(); ++event) {
    const std::vector<model::EventId>& stream = streams[events.track[event]];
    if (work.events[event] != Work::kCompute || stream.empty()) continue;
    std::size_t& next = places[events.track[event]];
    next = partition_point_near(stream, next, [&](model::EventId other) {
      return events.start_ns[other] < events.start_ns[event];
    });
    if (next == 0) continue;
    const std::int64_t end_ns = events.end_ns(stream[next - 1]);
    if (events.start_ns[event] < end_ns && end_ns <= events.end_ns(event) &&
        labels[events.label[event]].category == "kernel") {
      work.released_ns.emplace(event, end_ns);
    }
  }
}

RankWork classify_rank(const model::Rank& rank, const std::vector<LabelRole>& roles) {
  const auto& labels = rank.events.label;
  const bool on_device = rank.attributes.contains(kHadDeviceWork) ||
                         std::any_of(labels.begin(), labels.end(), [&](model::LabelId label) {
                           return roles[label].is_device_work;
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
    case Work::kUnknown:
      return "unknown";
    case Work::kNone:
      break;
  }
  return "none";
}

std::vector<LabelVerdicts> judge_labels(const model::Run& run) {
  const Rules rules = rules_of(run);
  std::vector<LabelVerdicts> verdicts;
  verdicts.reserve(run.labels.size());
  for (const model::Label& label : run.labels) verdicts.push_back(judge_label(label, rules));
  return verdicts;
}

std::vector<bool> find_empty_ranks(const std::vector<RankWork>& work) {
  const bool any_device = std::ranges::count(work, Basis::kDevice, &RankWork::basis) > 0;
  std::vector<bool> is_empty;
  for (const RankWork& rank : work) {
    const bool lacks_device = any_device && rank.basis == Basis::kHost;
    is_empty.push_back(std::ranges::none_of(rank.events, [&](Work kind) {
      return lacks_device ? kind == Work::kCommunication : kind != Work::kNone;
    }));
  }
  if (std::count(is_empty.begin(), is_empty.end(), false) == 0) is_empty.flip();
  return is_empty;
}

std::vector<RankWork> classify(const model::Run& run) {
  const std::vector<LabelVerdicts> verdicts = judge_labels(run);
  std::vector<LabelRole> roles;
  roles.reserve(run.labels.size());
  for (const model::Label& label : run.labels) {
    roles.push_back(role_of(label, verdicts[roles.size()]));
  }
  std::vector<RankWork> work(run.ranks.size());
  const AsyncParallel fused(run.labels, verdicts);
  for_each_index(work.size(), [&](std::size_t i) {
    const model::Rank& rank = run.ranks[i];
    work[i] = classify_rank(rank, roles);
    work[i].unprofiled = find_unprofiled_time(run.labels, rank, work[i]);
    if (work[i].basis != Basis::kDevice) return;
    fused.mark_communication(rank, work[i]);
    mark_declared_communication(run, rank, verdicts, work[i]);
    find_early_launches(run.labels, rank, work[i]);
    add_host_collectives(run.labels, rank, roles, work[i]);
  });
  return work;
}

}  // namespace weft::analysis
