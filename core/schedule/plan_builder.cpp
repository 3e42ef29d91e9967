#include "core/schedule/plan_builder.h"

#include <algorithm>

namespace weft::core {

std::int64_t Plan::rows_of(Space space) const {
  std::int64_t rows = 0;
  for (const Step& step : steps) {
    for (const Rows& used : {step.from, step.to}) {
      if (used.space == space) rows = std::max(rows, used.first + used.count);
    }
  }
  return rows;
}

int PlanBuilder::neighbour(int distance) const {
  return (shape_.rank + shape_.ranks + distance) % shape_.ranks;
}

Rows PlanBuilder::block(Space space, int index) const {
  return {space, index * shape_.block_rows, shape_.block_rows};
}

Rows PlanBuilder::chunk(Space space, int block_index, int index) const {
  const std::int64_t first = shape_.block_rows * index / shape_.chunks;
  const std::int64_t end = shape_.block_rows * (index + 1) / shape_.chunks;
  return {space, block_index * shape_.block_rows + first, end - first};
}

bool PlanBuilder::alternates() const {
  return shape_.layout == StreamLayout::kAlternating && shares_memory() && !shape_.accumulates;
}

// A GPU's barrier is a kernel, which must not queue behind a GEMM. The host's is on the side
// stream, so that the first GEMM need not wait for late ranks.
int PlanBuilder::barrier_stream() const {
  return shape_.layout == StreamLayout::kAlternating ? kMainStream : kSideStream;
}

void PlanBuilder::begin_transfers() {
  if (!shares_memory()) return add({.action = Action::kAgree, .stream = kSideStream});
  if (!plan_.steps.empty()) order(kMainStream, barrier_stream());
  add({.action = Action::kBarrier, .stream = barrier_stream()});
  order(barrier_stream(), kSideStream);
}

void PlanBuilder::end_transfers() {
  if (!shares_memory()) return;
  order(kSideStream, barrier_stream());
  add({.action = Action::kBarrier, .stream = barrier_stream()});
}

int PlanBuilder::transfer_stream(int turn) const {
  return alternates() && turn % 2 == 1 ? kMainStream : kSideStream;
}

int PlanBuilder::compute_stream(int turn) const {
  return alternates() ? transfer_stream(turn) : kMainStream;
}

void PlanBuilder::add(const Step& step) { plan_.steps.push_back(step); }

void PlanBuilder::order(int earlier, int later) {
  if (earlier != later) await(later, record(earlier));
}

int PlanBuilder::record(int stream, bool is_for_overlap) {
  add({.action = Action::kRecord,
       .stream = stream,
       .event = plan_.events,
       .is_for_overlap = is_for_overlap});
  return plan_.events++;
}

void PlanBuilder::await(int stream, int event, bool is_for_overlap) {
  add({.action = Action::kAwait,
       .stream = stream,
       .event = event,
       .is_for_overlap = is_for_overlap});
}

}  // namespace weft::core
