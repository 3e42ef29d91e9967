#include <fmt/format.h>

#include "core/runtime/group.h"
#include "profiler/bench/workloads/patterns.h"
#include "profiler/bench/workloads/workload.h"

namespace weft::bench {
namespace {

// Holds the whole of A, B and their product, which the GEMM alone needs. An op is given only this
// rank's rows of the matrix that it splits.
class FusedWorkload final : public Workload {
 public:
  FusedWorkload(Communicator& comm, const Settings& settings)
      : comm_(comm), gathers_(settings.op->flow == job::Flow::kAllGather), memory_(comm, false) {
    const auto allocate = [&](auto bytes_at) { return memory_.allocate(settings.most(bytes_at)); };
    a_ = allocate([](const Point& at) { return at.shape.m * at.shape.k * size_of(at.dtype); });
    b_ = allocate([](const Point& at) { return at.shape.k * at.shape.n * size_of(at.dtype); });
    c_ = allocate(
        [](const Point& at) { return at.shape.m * at.shape.n * size_of(product_dtype(at.dtype)); });
    scales_ = memory_.allocate(2 * kFloat8Alignment);
  }

  void select(const Point& point, Form form) override {
    point_ = point;
    form_ = form;
  }

  void fill(std::uint64_t seed) override {
    memory_.spoil(c().buffer);
    memory_.write(a().buffer, [&](Buffer host) { pattern(seed).fill_a(host, comm_.rank()); });
    memory_.write(b().buffer, [&](Buffer host) { pattern(seed).fill_b(host, comm_.rank()); });
    memory_.write(scale(0), [](Buffer host) { *static_cast<float*>(host.data) = 1; });
    memory_.write(scale(1), [&](Buffer host) {
      *static_cast<float*>(host.data) = static_cast<float>(pattern(seed).b_scale());
    });
  }

  void run(Stream* stream) override {
    if (form_ == Form::kGemmAlone) return multiply_alone(stream);
    FusedOptions fusion;
    if (form_ == Form::kFused) fusion.path = FusedPath::kFused;
    if (form_ == Form::kUnfused) fusion.path = FusedPath::kUnfused;
    choice_ = gathers_ ? gather(fusion, stream) : scatter(fusion, stream);
  }

  std::int64_t count_wrong(std::uint64_t seed) const override {
    return memory_.inspect((gathers_ ? c() : own_rows(c())).buffer, [&](ConstBuffer host) {
      return pattern(seed).wrong_in_rows(host, comm_.rank(), gathers_ ? 0 : first_own_row());
    });
  }

  FusedReport choice() const override { return choice_; }

 private:
  static Tensor matrix(const job::Region& region, DType dtype, std::int64_t rows,
                       std::int64_t columns) {
    return {region.view(dtype, rows * columns), {rows, columns}};
  }
  Tensor a() const { return matrix(a_, point_.dtype, shape_.m, shape_.k); }
  Tensor b() const {
    return is_scaled() ? matrix(b_, point_.dtype, shape_.n, shape_.k)
                       : matrix(b_, point_.dtype, shape_.k, shape_.n);
  }
  Tensor c() const { return matrix(c_, product_dtype(point_.dtype), shape_.m, shape_.n); }
  bool is_scaled() const { return is_float8(point_.dtype); }
  Buffer scale(int side) const { return scales_.view(DType::kFloat32, 1, side * kFloat8Alignment); }
  std::int64_t first_own_row() const { return shape_.m / comm_.size() * comm_.rank(); }
  Tensor own_rows(const Tensor& whole) const {
    const std::int64_t rows = shape_.m / comm_.size();
    const std::int64_t columns = whole.shape[1];
    return {whole.buffer.slice(first_own_row() * columns, rows * columns), {rows, columns}};
  }
  GemmPattern pattern(std::uint64_t seed) const {
    return {point_.dtype, shape_, comm_.size(), point_.reduce_op, seed};
  }

  FusedReport gather(const FusedOptions& fusion, Stream* stream) const {
    if (!is_scaled())
      return all_gather_matmul(comm_, own_rows(a()), b(), c(), {.fusion = fusion}, stream);
    return all_gather_scaled_matmul(comm_, {own_rows(a()), scale(0)},
                                    std::array{ScaledTensor{b(), scale(1)}}, std::array{c()},
                                    {.fusion = fusion}, stream);
  }

  FusedReport scatter(const FusedOptions& fusion, Stream* stream) const {
    const ReduceOp op = point_.reduce_op.value_or(ReduceOp::kSum);
    if (!is_scaled()) {
      return matmul_reduce_scatter(comm_, a(), b(), own_rows(c()), {.op = op, .fusion = fusion},
                                   stream);
    }
    return scaled_matmul_reduce_scatter(comm_, {a(), scale(0)}, {b(), scale(1)}, own_rows(c()),
                                        {.op = op, .fusion = fusion}, stream);
  }

  // With the very GEMM that the ops use, submitted as a call that no other rank takes part in.
  void multiply_alone(Stream* stream) const {
    GemmProblem problem{.m = shape_.m,
                        .n = shape_.n,
                        .k = shape_.k,
                        .a = a().buffer.data,
                        .a_stride = shape_.k,
                        .b = b().buffer.data,
                        .b_stride = is_scaled() ? shape_.k : shape_.n,
                        .c = c().buffer.data,
                        .c_stride = shape_.n,
                        .dtype = point_.dtype,
                        .c_dtype = c().buffer.dtype};
    if (is_scaled()) {
      problem.scaled = {{static_cast<const float*>(scale(0).data)},
                        {static_cast<const float*>(scale(1).data)},
                        point_.dtype};
    }
    comm_.group().submit({.op = core::Op::kSignal, .device = a_.bytes.device}, stream,
                         [problem](core::Workspace& place, const core::CallInfo& call) {
                           place.engine().gemm(call, problem);
                         });
  }

  Communicator& comm_;
  bool gathers_;
  job::Memory memory_;
  job::Region a_;
  job::Region b_;
  job::Region c_;
  job::Region scales_;
  Point point_;
  const GemmShape& shape_ = point_.shape;
  Form form_ = Form::kOutOfPlace;
  FusedReport choice_;
};

// The size is that of the matrix that travels.
void fit_shape(const Settings& settings, Point& point) {
  const std::int64_t m = point.shape.m;
  if (m % settings.ranks != 0) {
    job::refuse_flags(fmt::format(
        "{} splits M among the ranks, and {} does not divide by {}. Try M = {} "
        "in --shape, or change --ranks.",
        settings.op->name, m, settings.ranks, (m / settings.ranks + 1) * settings.ranks));
  }
  const bool gathers = settings.op->flow == job::Flow::kAllGather;
  const DType moved = gathers ? point.dtype : product_dtype(point.dtype);
  point.count = m / settings.ranks * (gathers ? point.shape.k : point.shape.n);
  point.bytes = point.count * settings.ranks * static_cast<std::int64_t>(size_of(moved));
}

Op fused_op(const char* name, job::Flow flow, std::vector<ReduceOp> reduce_ops) {
  return {.name = name,
          .flow = flow,
          .sizing = Sizing::kGemmShape,
          .dtypes = {DType::kFloat64, DType::kFloat32, DType::kFloat16, DType::kBFloat16,
                     DType::kFloat8E4M3},
          .reduce_ops = std::move(reduce_ops),
          .forms = {Form::kGemmAlone, Form::kUnfused, Form::kFused, Form::kOutOfPlace},
          .fit = fit_shape,
          .make = make_workload<FusedWorkload>};
}

}  // namespace

std::vector<Op> fused_ops() {
  return {fused_op("all_gather_matmul", job::Flow::kAllGather, {}),
          fused_op("matmul_reduce_scatter", job::Flow::kReduceScatter,
                   {ReduceOp::kSum, ReduceOp::kAvg})};
}

}  // namespace weft::bench
