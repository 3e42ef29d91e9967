// A rank multiplies the other ranks' blocks first, each chunk leaving while the next is multiplied,
// and its own last, which hides the final transfer. One reduction in rank order ends it. It sends
// ranks - 1 blocks, out of two slots: a slot is written again only once its block has left.

#include <algorithm>
#include <array>

#include "core/schedule/plan_builder.h"

namespace weft::core {
namespace {

constexpr int kProductSlots = 2;

class ScatterPlanner {
 public:
  explicit ScatterPlanner(const PlanShape& shape)
      : shape_(shape), plan_(shape), pulls_(shape.transport == Transport::kPull) {}

  Plan build() {
    for (int distance = 1; distance < shape_.ranks; ++distance) {
      if (distance > kProductSlots) wait_until_gone(distance - kProductSlots, turn(distance, 0));
      for (int chunk = 0; chunk < shape_.chunks; ++chunk) {
        multiply(distance, chunk);
        if (pulls_) {
          pull(distance, chunk);
        } else {
          exchange(distance, chunk);
        }
      }
    }
    const int last_turn = turn(shape_.ranks, 0);
    plan_.add({.action = Action::kCompute,
               .stream = plan_.compute_stream(last_turn),
               .from = plan_.block(Space::kInput, shape_.rank),
               .to = plan_.block(Space::kIncoming, shape_.rank),
               .chunk = plan_.chunk_number(shape_.rank, 0)});
    plan_.order(kSideStream, kMainStream);
    plan_.add({.action = Action::kReduce,
               .from = {Space::kIncoming, 0, shape_.ranks * shape_.block_rows},
               .to = plan_.block(Space::kOutput, 0)});
    // The next call may overwrite the slots as soon as this one ends.
    for (int distance = std::max(1, shape_.ranks - kProductSlots);
         pulls_ && distance < shape_.ranks; ++distance) {
      wait_until_pulled(distance, kMainStream);
    }
    return plan_.finish();
  }

 private:
  int turn(int distance, int chunk) const { return (distance - 1) * shape_.chunks + chunk; }

  static int slot_index(int distance) { return (distance - 1) % kProductSlots; }

  Rows slot(int distance, int chunk) const {
    return plan_.chunk(pulls_ ? Space::kShared : Space::kOutgoing, slot_index(distance), chunk);
  }

  void wait_until_pulled(int distance, int stream) {
    plan_.add({.action = Action::kWait,
               .stream = stream,
               .peer = plan_.neighbour(distance),
               .channel = kPulledChannel});
  }

  void wait_until_gone(int distance, int next_turn) {
    const int stream = plan_.compute_stream(next_turn);
    if (!pulls_) {
      plan_.await(stream, sent_events_.at(slot_index(distance)));
      return;
    }
    wait_until_pulled(distance, stream);
    if (shape_.chunks > 1) plan_.order(stream, plan_.compute_stream(next_turn + 1));
  }

  void multiply(int distance, int chunk) {
    const int stream = plan_.compute_stream(turn(distance, chunk));
    const int owner = plan_.neighbour(distance);
    plan_.add({.action = Action::kCompute,
               .stream = stream,
               .from = plan_.chunk(Space::kInput, owner, chunk),
               .to = slot(distance, chunk),
               .peer = owner,
               .chunk = plan_.chunk_number(owner, chunk)});
    if (pulls_) {
      plan_.add({.action = Action::kSignal, .stream = stream, .peer = owner, .channel = chunk});
    }
  }

  Step transfer(Action action, int distance, int chunk) const {
    const int source = plan_.neighbour(-distance);
    return {.action = action,
            .stream = plan_.transfer_stream(turn(distance, chunk)),
            .from = slot(distance, chunk),
            .to = plan_.chunk(Space::kIncoming, source, chunk),
            .peer = source,
            .destination = plan_.neighbour(distance),
            .chunk = plan_.chunk_number(shape_.rank, chunk)};
  }

  void pull(int distance, int chunk) {
    const Step step = transfer(Action::kPull, distance, chunk);
    plan_.add(
        {.action = Action::kWait, .stream = step.stream, .peer = step.peer, .channel = chunk});
    plan_.add(step);
    if (chunk + 1 < shape_.chunks) return;
    if (chunk > 0) plan_.order(plan_.transfer_stream(turn(distance, chunk - 1)), step.stream);
    plan_.add({.action = Action::kSignal,
               .stream = step.stream,
               .peer = step.peer,
               .channel = kPulledChannel});
  }

  void exchange(int distance, int chunk) {
    plan_.order(kMainStream, kSideStream);
    plan_.add(transfer(Action::kExchange, distance, chunk));
    if (chunk + 1 == shape_.chunks && distance + kProductSlots < shape_.ranks) {
      sent_events_.at(slot_index(distance)) = plan_.record(kSideStream);
    }
  }

  PlanShape shape_;
  PlanBuilder plan_;
  bool pulls_;
  std::array<int, kProductSlots> sent_events_{};
};

}  // namespace

Plan plan_matmul_reduce_scatter(const PlanShape& shape) { return ScatterPlanner(shape).build(); }

}  // namespace weft::core
