#include <fmt/format.h>

#include "core/fused/choice.h"
#include "core/fused/local_work.h"
#include "core/fused/plan_runner.h"
#include "core/fused/tensors.h"
#include "core/group.h"
#include "core/range.h"

namespace weft {
namespace core {
namespace {

struct Product {
  const std::byte* b = nullptr;
  std::int64_t n = 0;
  std::byte* out = nullptr;
};

/// The checked arguments. The shard is a matrix of `rows` x `k`.
struct GatherJob {
  ConstBuffer shard;
  std::int64_t rows = 0;
  std::int64_t k = 0;
  bool splits_k = false;   ///< The last dimension is gathered, so the blocks' products add up.
  std::int64_t turns = 1;  ///< The product of the extents before gather_dim.
  std::vector<Product> products;
  void* gathered = nullptr;
  FusedOptions fusion;
  FusedReport choice;
};

class GatherRun {
 public:
  GatherRun(Workspace& workspace, const Call& call, const GatherJob& job)
      : workspace_(workspace),
        engine_(workspace.engine()),
        call_(call),
        job_(job),
        dtype_(job.shard.dtype),
        element_bytes_(size_of(dtype_)),
        order_(interleaving(job.turns, job.shard.bytes())) {
    const bool direct = job.gathered != nullptr && order_.is_rank_major();
    blocks_ = direct ? static_cast<std::byte*>(job.gathered)
                     : workspace.scratch(Scratch::kIncoming, all_bytes());
  }

  void unfused() {
    {
      const Range range(call_, {"all_gather", nvtx::Category::kCommunication, call_.bytes});
      workspace_.backend().all_gather(
          call_, job_.shard, {blocks_, job_.shard.count * call_.ranks, dtype_, call_.device});
    }
    void* a = blocks_;
    if (!order_.is_rank_major()) {
      a = job_.gathered != nullptr ? job_.gathered
                                   : workspace_.scratch(Scratch::kInput, all_bytes());
      from_rank_major(engine_, call_, order_, a, blocks_);
    }
    const std::int64_t m = job_.splits_k ? job_.rows : job_.rows * call_.ranks;
    const std::int64_t k = job_.splits_k ? job_.k * call_.ranks : job_.k;
    for (const Product& product : job_.products) {
      multiply(
          engine_, call_, job_.fusion,
          {m, product.n, k, a, k, product.b, product.n, product.out, product.n, dtype_, dtype_});
    }
  }

  void fused() {
    place_results();
    PlanShape shape = plan_shape(workspace_, call_, job_.rows, job_.choice.chunks);
    // Products that add up must run one after another.
    if (job_.splits_k) shape.layout = StreamLayout::kComputeAndTransfer;
    run_plan(workspace_, call_, plan_all_gather_matmul(shape),
             {.row_bytes = job_.k * element_bytes_, .input = job_.shard.data, .incoming = blocks_},
             [this](const Call& call, const Step& step, const std::byte* a) {
               multiply_chunk(call, step, a);
             });
    deliver_results();
    if (job_.gathered == nullptr) return;
    copy_local(engine_, call_,
               {blocks_ + call_.rank * job_.shard.bytes(), job_.shard.data, job_.shard.bytes()});
    if (!order_.is_rank_major()) from_rank_major(engine_, call_, order_, job_.gathered, blocks_);
  }

 private:
  std::size_t all_bytes() const { return job_.shard.bytes() * call_.ranks; }

  // The pipeline's products need scratch if they come out rank-major but are not wanted so, or if
  // they are 16-bit floats that add up.
  DType result_dtype() const {
    return job_.splits_k && element_bytes_ == 2 ? DType::kFloat32 : dtype_;
  }
  bool results_are_final() const {
    return job_.splits_k ? result_dtype() == dtype_ : order_.is_rank_major();
  }

  void place_results() {
    const std::size_t column_bytes =
        job_.rows * (job_.splits_k ? 1 : call_.ranks) * size_of(result_dtype());
    std::size_t bytes = 0;
    for (const Product& product : job_.products) bytes += column_bytes * product.n;
    std::byte* next = results_are_final() ? nullptr : workspace_.scratch(Scratch::kOutput, bytes);
    for (const Product& product : job_.products) {
      results_.push_back(results_are_final() ? product.out : next);
      if (!results_are_final()) next += column_bytes * product.n;
    }
  }

  void multiply_chunk(const Call& call, const Step& step, const std::byte* a) const {
    const int source = step.peer >= 0 ? step.peer : call.rank;
    const std::int64_t first_row = step.to.first - (job_.splits_k ? source * job_.rows : 0);
    for (std::size_t index = 0; index < results_.size(); ++index) {
      const Product& product = job_.products[index];
      const std::size_t b_offset = job_.splits_k ? source * job_.k * product.n * element_bytes_ : 0;
      std::byte* const c = results_[index] + first_row * product.n * size_of(result_dtype());
      multiply(engine_, call, job_.fusion,
               {step.to.count, product.n, job_.k, a, job_.k, product.b + b_offset, product.n, c,
                product.n, dtype_, result_dtype(), job_.splits_k && source != call.rank},
               step);
    }
  }

  void deliver_results() const {
    for (std::size_t index = 0; index < results_.size() && !results_are_final(); ++index) {
      const Product& product = job_.products[index];
      const auto count = static_cast<std::size_t>(job_.rows * product.n);
      if (job_.splits_k) {
        const Range range(call_, {"round", nvtx::Category::kCopy});
        engine_.from_float32(call_, {product.out, count, dtype_, call_.device},
                             reinterpret_cast<const float*>(results_[index]));
      } else {
        from_rank_major(engine_, call_, interleaving(job_.turns, count * element_bytes_),
                        product.out, results_[index]);
      }
    }
  }

  Workspace& workspace_;
  Engine& engine_;
  const Call& call_;
  const GatherJob& job_;
  DType dtype_;
  std::size_t element_bytes_;
  Interleaving order_;  // Of A.
  std::byte* blocks_;   // A in rank-major order.
  std::vector<std::byte*> results_;
};

void check_gather(int ranks, const ConstTensor& a_shard, std::span<const ConstTensor> bs,
                  std::span<const Tensor> outs, const AllGatherMatmulOptions& options) {
  constexpr Op kOp = Op::kAllGatherMatmul;
  check_left_operand(kOp, "a_shard", a_shard, "gather_dim", options.gather_dim);
  check_fusion(kOp, options.fusion);
  if (bs.empty() || bs.size() != outs.size()) {
    refuse(kOp, fmt::format("`bs` has {} entries and `outs` has {}. Pass at least one B, and an "
                            "output for each.",
                            bs.size(), outs.size()));
  }
  Shape a_shape = a_shard.shape;
  a_shape[options.gather_dim] *= ranks;
  std::vector<Argument> written;
  for (std::size_t index = 0; index < bs.size(); ++index) {
    check_right_operand(kOp, a_shard, bs[index], a_shape.back());
    Shape out_shape = a_shape;
    out_shape.back() = bs[index].shape[1];
    check_shape(kOp, a_shard, "out", outs[index], out_shape);
    written.push_back({"out", outs[index].buffer});
  }
  if (options.gathered) {
    check_shape(kOp, a_shard, "gathered", *options.gathered, a_shape);
    written.push_back({"gathered", options.gathered->buffer});
  }
  for (std::size_t index = 0; index < written.size(); ++index) {
    require_apart(kOp, written[index], {"a_shard", a_shard.buffer});
    for (const ConstTensor& b : bs) require_apart(kOp, written[index], {"b", b.buffer});
    for (std::size_t other = 0; other < index; ++other) {
      require_apart(kOp, written[index], written[other]);
    }
  }
}

BlockCosts gather_costs(int ranks, const GatherJob& job) {
  double weights = 0;
  for (const Product& product : job.products) weights += static_cast<double>(job.k * product.n);
  return {ranks, job.rows, 2 * static_cast<double>(job.rows) * weights,
          weights * static_cast<double>(size_of(job.shard.dtype)),
          static_cast<double>(job.shard.bytes())};
}

}  // namespace
}  // namespace core

FusedReport all_gather_matmul(Communicator& comm, const ConstTensor& a_shard,
                              std::span<const ConstTensor> bs, std::span<const Tensor> outs,
                              const AllGatherMatmulOptions& options, Stream* stream) {
  using core::Call;
  core::check_gather(comm.size(), a_shard, bs, outs, options);
  const Shape& shape = a_shard.shape;
  core::GatherJob job{.shard = a_shard.buffer,
                      .rows = core::extent_product(shape, 0, shape.size() - 1),
                      .k = shape.back(),
                      .splits_k = options.gather_dim + 1 == std::ssize(shape),
                      .turns = core::extent_product(shape, 0, options.gather_dim),
                      .gathered = options.gathered ? options.gathered->buffer.data : nullptr,
                      .fusion = options.fusion};
  Call call = core::call_on(core::Op::kAllGatherMatmul, a_shard.buffer);
  call.bytes *= comm.size();
  call.detail = core::hash_shape(options.gather_dim, shape);
  for (std::size_t index = 0; index < bs.size(); ++index) {
    job.products.push_back({static_cast<const std::byte*>(bs[index].buffer.data),
                            bs[index].shape[1], static_cast<std::byte*>(outs[index].buffer.data)});
    call.detail = core::hash_shape(call.detail, bs[index].shape);
  }
  core::Backend& backend = comm.group().workspace(call.device).backend();
  job.choice = choose_path(options.fusion, gather_costs(comm.size(), job),
                           backend.engine().costs(a_shard.buffer.dtype), backend.link());
  call.detail = core::hash_path(call.detail, job.choice);

  comm.group().submit(call, stream, [job](core::Workspace& workspace, const Call& numbered) {
    const core::Range range(numbered, nvtx::Category::kCall);
    mark_path(numbered, job.choice);
    core::GatherRun run(workspace, numbered, job);
    job.choice.path == FusedPath::kFused ? run.fused() : run.unfused();
  });
  return job.choice;
}

}  // namespace weft
