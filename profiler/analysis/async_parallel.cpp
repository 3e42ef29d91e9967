#include "profiler/analysis/async_parallel.h"

#include <string_view>
#include <utility>

#include "profiler/analysis/launches.h"

namespace weft::analysis {
namespace {

bool name_holds(const model::Label& label, std::string_view part) {
  return label.name.find(part) != std::string::npos;
}

}  // namespace

bool is_async_parallel_range(const model::Label& label) {
  return model::is_slice(label.phase) && name_holds(label, "fused_") &&
         (name_holds(label, "fused_all_gather_") || name_holds(label, "matmul_reduce_scatter"));
}

AsyncParallel::Part AsyncParallel::part_of(const model::Label& label,
                                           const LabelVerdicts& verdicts) {
  if (!verdicts.device) {
    if (label.category == "weft_call" && label.name == "transfer") return Part::kTransferRange;
    return is_async_parallel_range(label) ? Part::kFusedRange : Part::kNone;
  }
  if (verdicts.device->by_user) return Part::kNone;
  if (label.name.starts_with("Memcpy PtoP")) return Part::kPeerCopy;
  if (label.name.starts_with("Memcpy DtoD")) return Part::kDeviceCopy;
  return name_holds(label, "barrier") || name_holds(label, "Barrier") ? Part::kBarrier
                                                                      : Part::kNone;
}

AsyncParallel::AsyncParallel(const model::LabelTable& labels,
                             const std::vector<LabelVerdicts>& verdicts)
    : labels_(labels) {
  for (const model::Label& label : labels) {
    const Part part = part_of(label, verdicts[parts_.size()]);
    has_ranges_ = has_ranges_ || part == Part::kFusedRange || part == Part::kTransferRange;
    parts_.push_back(part);
  }
}

void AsyncParallel::mark_communication(const model::Rank& rank, RankWork& work) const {
  if (!has_ranges_ || work.basis != Basis::kDevice) return;
  const auto part_at = [&](model::EventId event) { return parts_[rank.events.label[event]]; };
  std::vector<model::EventId> pieces;
  for (model::EventId event = 0; event < rank.events.size(); ++event) {
    if (part_at(event) >= Part::kPeerCopy) pieces.push_back(event);
  }
  if (pieces.empty()) return;
  const std::vector<model::EventId> launches = find_launches(rank, labels_, work);
  std::vector<model::EventId> wanted;
  wanted.reserve(pieces.size());
  for (const model::EventId event : pieces) wanted.push_back(launches[event]);
  const Nesting nesting(rank, labels_, std::move(wanted));
  const auto range_around = [&](model::EventId event) {
    while (event != kNoEvent && part_at(event) == Part::kNone) event = nesting.parent(event);
    return event == kNoEvent ? Part::kNone : part_at(event);
  };

  std::vector<model::EventId> doubtful_copies;
  bool names_peer_copies = false;
  for (const model::EventId event : pieces) {
    const Part range = range_around(launches[event]);
    if (range == Part::kFusedRange && part_at(event) == Part::kDeviceCopy) {
      doubtful_copies.push_back(event);
    } else if (range != Part::kNone) {
      work.events[event] = Work::kCommunication;
      names_peer_copies = names_peer_copies || part_at(event) == Part::kPeerCopy;
    }
  }
  // Where the driver names peer copies as such, the others are the op's local ones.
  if (names_peer_copies) return;
  for (const model::EventId event : doubtful_copies) work.events[event] = Work::kCommunication;
}

}  // namespace weft::analysis
