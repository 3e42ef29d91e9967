#include <fmt/format.h>

#include "core/fused/choice.h"
#include "core/fused/local_work.h"
#include "core/fused/plan_runner.h"
#include "core/fused/tensors.h"
#include "core/runtime/group.h"
#include "core/runtime/range.h"

namespace weft {
namespace core {
namespace {

struct Product {
  Matrix b;
  std::int64_t n = 0;
  std::byte* out = nullptr;
  DType dtype = DType::kFloat32;  ///< Of `out`.
};

/// The checked arguments. The shard is a matrix of `rows` x `k`.
struct GatherJob {
  ConstBuffer shard;
  Scales scales;
  bool gathers_scales = false;
  SymmetricInput symmetric;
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
  GatherRun(Workspace& workspace, const CallInfo& call, const GatherJob& job)
      : workspace_(workspace),
        engine_(workspace.engine()),
        call_(call),
        job_(job),
        dtype_(job.shard.dtype),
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
    const Matrix whole{static_cast<const std::byte*>(a), k, dtype_, scales_of_all(false)};
    for (const Product& product : job_.products) {
      multiply(engine_, call_, job_.fusion,
               gemm_of(m, product.n, whole, product.b, product.out, product.dtype));
    }
  }

  void fused() {
    place_results();
    const Scales scales = scales_of_all(true);
    PlanShape shape = plan_shape(workspace_, call_, job_.rows, job_.choice.chunks);
    shape.accumulates = job_.splits_k;
    run_plan(
        workspace_, call_, plan_all_gather_matmul(shape),
        {.row_bytes = job_.k * size_of(dtype_),
         .input = job_.shard.data,
         .incoming = blocks_,
         .shared = job_.symmetric.region.get()},
        [&](const CallInfo& call, const Step& step, const std::byte* a) {
          const Scales of_chunk{scales.values + scales.index_of(step.to.first), scales.scaling};
          multiply_chunk(call, step, {a, job_.k, dtype_, of_chunk});
        });
    deliver_results();
    if (job_.gathered == nullptr) return;
    copy_local(engine_, call_,
               {blocks_ + call_.rank * job_.shard.bytes(), job_.shard.data, job_.shard.bytes()});
    if (!order_.is_rank_major()) from_rank_major(engine_, call_, order_, job_.gathered, blocks_);
  }

 private:
  std::size_t all_bytes() const { return job_.shard.bytes() * call_.ranks; }

  Scales scales_of_all(bool rank_major) const {
    if (job_.scales.scaling == Scaling::kTensor) return job_.scales;
    const std::size_t count = job_.rows * call_.ranks;
    auto* const scratch =
        reinterpret_cast<float*>(workspace_.scratch(Scratch::kScales, 2 * count * sizeof(float)));
    const float* scales = job_.scales.values;
    if (job_.gathers_scales) {
      const auto bytes = static_cast<std::int64_t>(count * sizeof(float));
      const Range range(call_, {"gather_scales", nvtx::Category::kCommunication, bytes});
      workspace_.backend().all_gather(call_,
                                      {scales, count / call_.ranks, DType::kFloat32, call_.device},
                                      {scratch + count, count, DType::kFloat32, call_.device});
      scales = scratch + count;
    }
    if (order_.is_rank_major() || rank_major == job_.gathers_scales) return {scales, Scaling::kRow};
    (rank_major ? to_rank_major : from_rank_major)(
        engine_, call_, interleaving(job_.turns, job_.rows * sizeof(float)), scratch, scales);
    return {scratch, Scaling::kRow};
  }

  // The pipeline's products need scratch if they come out rank-major but are not wanted so, or if
  // they are 16-bit floats that add up.
  DType result_dtype(const Product& product) const {
    return job_.splits_k && size_of(product.dtype) == 2 ? DType::kFloat32 : product.dtype;
  }
  bool is_final(const Product& product) const {
    return job_.splits_k ? result_dtype(product) == product.dtype : order_.is_rank_major();
  }

  void place_results() {
    const auto scratch_bytes = [&](const Product& product) -> std::size_t {
      const std::size_t rows = job_.rows * (job_.splits_k ? 1 : call_.ranks);
      return is_final(product) ? 0 : rows * product.n * size_of(result_dtype(product));
    };
    constexpr std::size_t kAlignment = 16;  // Any type, and cuBLASLt, may start there.
    const auto padded = [](std::size_t bytes) {
      return (bytes + kAlignment - 1) / kAlignment * kAlignment;
    };
    std::size_t bytes = 0;
    for (const Product& product : job_.products) bytes += padded(scratch_bytes(product));
    std::byte* next = workspace_.scratch(Scratch::kOutput, bytes);
    for (const Product& product : job_.products) {
      results_.push_back(is_final(product) ? product.out : next);
      next += padded(scratch_bytes(product));
    }
  }

  void multiply_chunk(const CallInfo& call, const Step& step, const Matrix& a) const {
    const int source = step.peer >= 0 ? step.peer : call.rank;
    const std::int64_t first_row = step.to.first - (job_.splits_k ? source * job_.rows : 0);
    for (std::size_t index = 0; index < results_.size(); ++index) {
      const Product& product = job_.products[index];
      const DType dtype = result_dtype(product);
      GemmProblem problem = gemm_of(
          step.to.count, product.n, a, product.b.from_k(job_.splits_k ? source * job_.k : 0),
          results_[index] + first_row * product.n * size_of(dtype), dtype);
      problem.accumulate = job_.splits_k && source != call.rank;
      multiply(engine_, call, job_.fusion, problem, step);
    }
  }

  void deliver_results() const {
    for (std::size_t index = 0; index < results_.size(); ++index) {
      const Product& product = job_.products[index];
      if (is_final(product)) continue;
      const auto count = static_cast<std::size_t>(job_.rows * product.n);
      if (job_.splits_k) {
        const Range range(call_, {"round", nvtx::Category::kCopy});
        engine_.from_float32(call_, {product.out, count, product.dtype, call_.device},
                             reinterpret_cast<const float*>(results_[index]));
      } else {
        from_rank_major(engine_, call_, interleaving(job_.turns, count * size_of(product.dtype)),
                        product.out, results_[index]);
      }
    }
  }

  Workspace& workspace_;
  Engine& engine_;
  const CallInfo& call_;
  const GatherJob& job_;
  DType dtype_;
  Interleaving order_;  // Of A.
  std::byte* blocks_;   // A in rank-major order.
  std::vector<std::byte*> results_;
};

void check_gather(int ranks, const Operand& a, std::span<const Operand> bs,
                  std::span<const Tensor> outs, const AllGatherMatmulOptions& options) {
  constexpr Op kOp = Op::kAllGatherMatmul;
  const ConstTensor& a_shard = *a.tensor;
  check_left_operand(kOp, "a_shard", a, "gather_dim", options.gather_dim, ranks);
  if (matrix_of(a).scales.scaling == Scaling::kRow &&
      options.gather_dim + 1 == std::ssize(a_shard.shape)) {
    refuse(kOp, "row scales rule out gathering the last dimension. Use a tensor scale.");
  }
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
    check_right_operand(kOp, a, bs[index], a_shape.back());
    Shape out_shape = a_shape;
    out_shape.back() = bs[index].n();
    check_product(kOp, a, bs[index], outs[index], out_shape);
    written.push_back({"out", outs[index].buffer});
  }
  if (options.gathered) {
    check_shape(kOp, a_shard, "gathered", *options.gathered, a_shape);
    written.push_back({"gathered", options.gathered->buffer});
  }
  for (std::size_t index = 0; index < written.size(); ++index) {
    require_apart(kOp, written[index], "a_shard", a);
    for (const Operand& b : bs) require_apart(kOp, written[index], "b", b);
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

FusedReport gather_and_multiply(Communicator& comm, const Operand& a,
                                const std::vector<Operand>& bs, std::span<const Tensor> outs,
                                const AllGatherMatmulOptions& options, Stream* stream) {
  check_gather(comm.size(), a, bs, outs, options);
  const Shape& shape = a.tensor->shape;
  GatherJob job{.shard = a.tensor->buffer,
                .scales = matrix_of(a).scales,
                .rows = extent_product(shape, 0, shape.size() - 1),
                .k = shape.back(),
                .splits_k = options.gather_dim + 1 == std::ssize(shape),
                .turns = extent_product(shape, 0, options.gather_dim),
                .gathered = options.gathered ? options.gathered->buffer.data : nullptr,
                .fusion = options.fusion};
  job.gathers_scales = job.scales.scaling == Scaling::kRow &&
                       a.scaled->scales.count != static_cast<std::size_t>(job.rows * comm.size());
  CallInfo call = call_on(Op::kAllGatherMatmul, job.shard);
  call.bytes *= comm.size();
  call.detail = hash_shape(2 * options.gather_dim + (job.gathers_scales ? 1 : 0), shape);
  for (std::size_t index = 0; index < bs.size(); ++index) {
    const Buffer& out = outs[index].buffer;
    job.products.push_back(
        {matrix_of(bs[index]), bs[index].n(), static_cast<std::byte*>(out.data), out.dtype});
    call.detail = hash_shape(call.detail, bs[index].tensor->shape);
  }
  Workspace& place = comm.group().workspace(call.device);
  job.choice = choose_path(options.fusion, gather_costs(comm.size(), job),
                           place.engine().costs(job.shard.dtype), place.backend().link());
  if (job.choice.path == FusedPath::kFused) job.symmetric = place.find_symmetric(job.shard);
  job.choice.reads_in_place = job.symmetric.region != nullptr;
  call.detail = hash_combine(hash_path(call.detail, job.choice), job.symmetric.number);

  comm.group().submit(call, stream, [job](Workspace& workspace, const CallInfo& numbered) {
    const Range range(numbered, nvtx::Category::kCall);
    mark_path(numbered, job.choice);
    GatherRun run(workspace, numbered, job);
    job.choice.path == FusedPath::kFused ? run.fused() : run.unfused();
  });
  return job.choice;
}

}  // namespace
}  // namespace core

FusedReport all_gather_matmul(Communicator& comm, const ConstTensor& a_shard,
                              std::span<const ConstTensor> bs, std::span<const Tensor> outs,
                              const AllGatherMatmulOptions& options, Stream* stream) {
  return core::gather_and_multiply(comm, a_shard, {bs.begin(), bs.end()}, outs, options, stream);
}

FusedReport all_gather_scaled_matmul(Communicator& comm, const ScaledTensor& a_shard,
                                     std::span<const ScaledTensor> weights,
                                     std::span<const Tensor> outs,
                                     const AllGatherMatmulOptions& options, Stream* stream) {
  return core::gather_and_multiply(comm, a_shard, {weights.begin(), weights.end()}, outs, options,
                                   stream);
}

}  // namespace weft
