// A rank multiplies its own block while the first of the others arrives, and then each chunk while
// the next one does. It receives ranks - 1 blocks, and multiplies 1 + (ranks - 1) * chunks times.

#include "core/schedule/plan_builder.h"

namespace weft::core {
namespace {

void offer_own_block(PlanBuilder& plan, const PlanShape& shape) {
  plan.add({.action = Action::kCopy,
            .from = plan.block(Space::kInput, 0),
            .to = plan.block(Space::kShared, 0)});
  for (int distance = 1; distance < shape.ranks; ++distance) {
    plan.add({.action = Action::kSignal, .peer = plan.neighbour(-distance)});
  }
}

void fetch_chunk(PlanBuilder& plan, const PlanShape& shape, int distance, int chunk) {
  const int turn = (distance - 1) * shape.chunks + chunk;
  const int stream = plan.transfer_stream(turn);
  const int peer = plan.neighbour(distance);
  Step step{.action = Action::kExchange,
            .stream = stream,
            .from = plan.chunk(Space::kInput, 0, chunk),
            .to = plan.chunk(Space::kIncoming, peer, chunk),
            .peer = peer,
            .destination = plan.neighbour(-distance),
            .chunk = plan.chunk_number(peer, chunk)};
  if (shape.transport == Transport::kSendRecv) {
    plan.add(step);
    return;
  }
  step.action = Action::kPull;
  step.from.space = Space::kShared;
  if (chunk == 0) plan.add({.action = Action::kWait, .stream = stream, .peer = peer});
  plan.add(step);
  if (chunk + 1 == shape.chunks) {
    plan.add(
        {.action = Action::kSignal, .stream = stream, .peer = peer, .channel = kPulledChannel});
  } else {
    // A block's pulls form a chain, so the first one's wait and the last one's signal cover all.
    plan.order(stream, plan.transfer_stream(turn + 1));
  }
}

}  // namespace

Plan plan_all_gather_matmul(const PlanShape& shape) {
  PlanBuilder plan(shape);
  const bool shares_memory = shape.transport == Transport::kPull && shape.ranks > 1;
  if (shares_memory) offer_own_block(plan, shape);
  plan.add({.action = Action::kCompute,
            .from = plan.block(Space::kInput, 0),
            .to = plan.block(Space::kOutput, shape.rank),
            .chunk = plan.chunk_number(shape.rank, 0)});

  int turn = 0;
  for (int distance = 1; distance < shape.ranks; ++distance) {
    const int peer = plan.neighbour(distance);
    for (int chunk = 0; chunk < shape.chunks; ++chunk, ++turn) {
      fetch_chunk(plan, shape, distance, chunk);
      plan.order(plan.transfer_stream(turn), plan.compute_stream(turn));
      plan.add({.action = Action::kCompute,
                .stream = plan.compute_stream(turn),
                .from = plan.chunk(Space::kIncoming, peer, chunk),
                .to = plan.chunk(Space::kOutput, peer, chunk),
                .peer = peer,
                .chunk = plan.chunk_number(peer, chunk)});
    }
  }

  // The next call may overwrite the shared block as soon as this one ends.
  for (int distance = 1; shares_memory && distance < shape.ranks; ++distance) {
    plan.add(
        {.action = Action::kWait, .peer = plan.neighbour(-distance), .channel = kPulledChannel});
  }
  return plan.finish();
}

}  // namespace weft::core
