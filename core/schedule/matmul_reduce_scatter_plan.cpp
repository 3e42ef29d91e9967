// A rank multiplies the other ranks' blocks first, each chunk leaving while the next is multiplied,
// and its own last, which hides the final transfer. One reduction in rank order ends it. It sends
// ranks - 1 blocks, out of two slots: a slot is written again only once its block has left.

#include <array>

#include "core/schedule/plan_builder.h"

namespace weft::core {
namespace {

constexpr int kProductSlots = 2;

class ScatterPlanner {
 public:
  explicit ScatterPlanner(const PlanShape& shape)
      : shape_(shape),
        plan_(shape),
        partials_(plan_.shares_memory() ? Space::kShared : Space::kIncoming) {}

  Plan build() {
    plan_.begin_transfers();
    for (int distance = 1; distance < shape_.ranks; ++distance) send_block(distance);
    multiply({.from = plan_.block(Space::kInput, shape_.rank),
              .to = plan_.block(partials_, shape_.rank),
              .chunk = plan_.chunk_number(shape_.rank, 0)});
    plan_.end_transfers();
    if (!plan_.alternates()) plan_.order(kSideStream, kMainStream);
    plan_.add({.action = Action::kReduce,
               .from = {partials_, 0, shape_.ranks * shape_.block_rows},
               .to = plan_.block(Space::kOutput, 0)});
    return plan_.finish();
  }

 private:
  void send_block(int distance) {
    const int owner = plan_.neighbour(distance);
    const int slot = (distance - 1) % kProductSlots;
    // Where the streams alternate, a slot's chunk always falls to the same one.
    const bool needs_events = !plan_.alternates();
    if (needs_events && distance > kProductSlots) plan_.await(kMainStream, sent_events_.at(slot));
    for (int chunk = 0; chunk < shape_.chunks; ++chunk, ++turn_) {
      const Rows product = plan_.chunk(Space::kOutgoing, slot, chunk);
      multiply({.from = plan_.chunk(Space::kInput, owner, chunk),
                .to = product,
                .peer = owner,
                .chunk = plan_.chunk_number(owner, chunk)});
      plan_.order(plan_.compute_stream(turn_), plan_.transfer_stream(turn_));
      plan_.add(transfer_of(product, distance, chunk));
    }
    if (needs_events && distance + kProductSlots < shape_.ranks) {
      sent_events_.at(slot) = plan_.record(kSideStream);
    }
  }

  // The first GEMMs of both streams are ready together. If the second won, or they shared the GPU,
  // no GEMM would be left to hide the first transfer.
  void multiply(Step step) {
    step.stream = plan_.compute_stream(turn_);
    if (plan_.alternates() && turn_ == 1) plan_.await(step.stream, first_product_, true);
    plan_.add(step);
    if (plan_.alternates() && turn_ == 0) first_product_ = plan_.record(step.stream, true);
  }

  Step transfer_of(const Rows& product, int distance, int chunk) const {
    const bool pushes = plan_.shares_memory();
    const int owner = plan_.neighbour(distance);
    const int source = pushes ? shape_.rank : plan_.neighbour(-distance);
    return {.action = pushes ? Action::kPush : Action::kExchange,
            .stream = plan_.transfer_stream(turn_),
            .from = product,
            .to = plan_.chunk(partials_, source, chunk),
            .peer = pushes ? owner : source,
            .destination = owner,
            .chunk = plan_.chunk_number(pushes ? owner : shape_.rank, chunk)};
  }

  PlanShape shape_;
  PlanBuilder plan_;
  Space partials_;
  int turn_ = 0;
  int first_product_ = 0;
  std::array<int, kProductSlots> sent_events_{};
};

}  // namespace

Plan plan_matmul_reduce_scatter(const PlanShape& shape) { return ScatterPlanner(shape).build(); }

}  // namespace weft::core
