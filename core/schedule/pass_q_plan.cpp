// A rank passes the queries that it holds to the next rank while it attends to them. It sends
// ranks - 1 blocks and attends `ranks` times. Queries are small, so each block has its own rows,
// and the ring never waits for the attention.

#include "core/schedule/plan_builder.h"

namespace weft::core {

Plan plan_pass_q(const PlanShape& shape) {
  PlanBuilder plan(shape);
  plan.add({.action = Action::kAgree, .stream = kSideStream});
  Rows held = plan.block(Space::kInput, 0);
  for (int distance = 0; distance < shape.ranks; ++distance) {
    const int owner = plan.neighbour(-distance);
    if (distance > 0) {
      const Rows arriving = plan.block(Space::kIncoming, owner);
      plan.add({.action = Action::kExchange,
                .stream = kSideStream,
                .from = held,
                .to = arriving,
                .peer = plan.neighbour(-1),
                .destination = plan.neighbour(1),
                .chunk = owner});
      plan.order(kSideStream, kMainStream);
      held = arriving;
    }
    plan.add({.action = Action::kCompute,
              .from = held,
              .to = plan.block(Space::kOutput, owner),
              .peer = distance > 0 ? owner : -1,
              .chunk = owner});
  }
  return plan.finish();
}

}  // namespace weft::core
