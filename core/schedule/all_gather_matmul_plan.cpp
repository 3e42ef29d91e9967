// A rank multiplies its own block while the first of the others arrives, and then each chunk while
// the next one does. It receives ranks - 1 blocks, and multiplies 1 + (ranks - 1) * chunks times.

#include "core/schedule/plan_builder.h"

namespace weft::core {
namespace {

Step fetch_of(const PlanBuilder& plan, int distance, int chunk, int turn) {
  const int peer = plan.neighbour(distance);
  return {.action = plan.shares_memory() ? Action::kPull : Action::kExchange,
          .stream = plan.transfer_stream(turn),
          .from = plan.chunk(plan.shares_memory() ? Space::kShared : Space::kInput, 0, chunk),
          .to = plan.chunk(Space::kIncoming, peer, chunk),
          .peer = peer,
          .destination = plan.neighbour(-distance),
          .chunk = plan.chunk_number(peer, chunk)};
}

}  // namespace

Plan plan_all_gather_matmul(const PlanShape& shape) {
  PlanBuilder plan(shape);
  if (plan.shares_memory() && shape.ranks > 1) {
    plan.add({.action = Action::kCopy,
              .from = plan.block(Space::kInput, 0),
              .to = plan.block(Space::kShared, 0)});
  }
  plan.begin_transfers();
  plan.add({.action = Action::kCompute,
            .from = plan.block(Space::kInput, 0),
            .to = plan.block(Space::kOutput, shape.rank),
            .chunk = plan.chunk_number(shape.rank, 0)});

  int turn = 0;
  for (int distance = 1; distance < shape.ranks; ++distance) {
    const int peer = plan.neighbour(distance);
    for (int chunk = 0; chunk < shape.chunks; ++chunk, ++turn) {
      plan.add(fetch_of(plan, distance, chunk, turn));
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
  plan.end_transfers();
  return plan.finish();
}

}  // namespace weft::core
