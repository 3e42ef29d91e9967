#include <fmt/format.h>

#include "core/group.h"
#include "profiler/bench/memory.h"
#include "profiler/bench/patterns.h"
#include "profiler/bench/workload.h"
#include "weft/error.h"

namespace weft::bench {
namespace {

// Holds the whole of A, B and their product, which the GEMM alone needs. An op is given only this
// rank's rows of the matrix that it splits.
class FusedWorkload : public Workload {
 public:
  FusedWorkload(Communicator& comm, const Settings& settings)
      : comm_(comm),
        memory_(comm, false),
        a_(allocate_matrix(settings, &GemmShape::m, &GemmShape::k)),
        b_(allocate_matrix(settings, &GemmShape::k, &GemmShape::n)),
        c_(memory_.allocate(settings.most([](const Point& point) {
          return point.shape.m * point.shape.n *
                 static_cast<std::int64_t>(size_of(product_dtype(point.dtype)));
        }))),
        scales_(memory_.allocate(2 * kFloat8Alignment)) {}

  void select(const Point& point, Form form) override {
    shape_ = point.shape;
    dtype_ = point.dtype;
    reduce_op_ = point.reduce_op;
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

  void run() override {
    if (form_ == Form::kGemmAlone) {
      multiply_alone();
    } else if (form_ == Form::kOutOfPlace) {
      choice_ = run_op({});
    } else {
      choice_ = run_op({.path = form_ == Form::kFused ? FusedPath::kFused : FusedPath::kUnfused});
    }
  }

  FusedReport choice() const override { return choice_; }

 protected:
  virtual FusedReport run_op(const FusedOptions& fusion) = 0;

  std::int64_t wrong_in_rows(const Tensor& rows, std::int64_t first, std::uint64_t seed) const {
    return memory_.inspect(rows.buffer, [&](ConstBuffer host) {
      return pattern(seed).wrong_in_rows(host, comm_.rank(), first);
    });
  }
  Tensor a() const { return {a_.view(dtype_, shape_.m * shape_.k), {shape_.m, shape_.k}}; }
  Tensor b() const { return {b_.view(dtype_, shape_.k * shape_.n), {shape_.k, shape_.n}}; }
  Tensor c() const {
    return {c_.view(product_dtype(dtype_), shape_.m * shape_.n), {shape_.m, shape_.n}};
  }
  bool is_scaled() const { return is_float8(dtype_); }
  ScaledTensor scaled_a(const Tensor& rows) const { return {rows, scale(0)}; }
  ScaledTensor scaled_b() const { return {Tensor{b().buffer, {shape_.n, shape_.k}}, scale(1)}; }
  std::int64_t first_own_row() const { return shape_.m / comm_.size() * comm_.rank(); }
  Tensor own_rows(const Tensor& matrix) const {
    const std::int64_t rows = shape_.m / comm_.size();
    const std::int64_t columns = matrix.shape[1];
    return {matrix.buffer.slice(first_own_row() * columns, rows * columns), {rows, columns}};
  }
  Communicator& comm() const { return comm_; }
  ReduceOp reduce_op() const { return reduce_op_.value_or(ReduceOp::kSum); }

 private:
  using Extent = std::int64_t GemmShape::*;

  Region allocate_matrix(const Settings& settings, Extent rows, Extent columns) {
    return memory_.allocate(settings.most([&](const Point& point) {
      return point.shape.*rows * point.shape.*columns * point.element_bytes();
    }));
  }

  Buffer scale(int side) const { return scales_.view(DType::kFloat32, 1, side * kFloat8Alignment); }

  GemmPattern pattern(std::uint64_t seed) const {
    return {dtype_, shape_, comm_.size(), reduce_op_, seed};
  }

  // With the very GEMM that the ops use, submitted as a call that no other rank takes part in.
  void multiply_alone() const {
    GemmProblem problem{.m = shape_.m,
                        .n = shape_.n,
                        .k = shape_.k,
                        .a = a().buffer.data,
                        .a_stride = shape_.k,
                        .b = b().buffer.data,
                        .b_stride = is_scaled() ? shape_.k : shape_.n,
                        .c = c().buffer.data,
                        .c_stride = shape_.n,
                        .dtype = dtype_,
                        .c_dtype = c().buffer.dtype};
    if (is_scaled()) {
      problem.scaled = {{static_cast<const float*>(scale(0).data)},
                        {static_cast<const float*>(scale(1).data)},
                        dtype_};
    }
    comm_.group().submit({.op = core::Op::kSignal, .device = a_.bytes.device}, stream(),
                         [problem](core::Workspace& place, const core::Call& call) {
                           place.engine().gemm(call, problem);
                         });
  }

  Communicator& comm_;
  Memory memory_;
  Region a_;
  Region b_;
  Region c_;
  Region scales_;
  GemmShape shape_;
  DType dtype_ = DType::kFloat32;
  std::optional<ReduceOp> reduce_op_;
  Form form_ = Form::kOutOfPlace;
  FusedReport choice_;
};

class AllGatherMatmulWorkload final : public FusedWorkload {
 public:
  using FusedWorkload::FusedWorkload;

  std::int64_t count_wrong(std::uint64_t seed) const override {
    return wrong_in_rows(c(), 0, seed);
  }

 private:
  FusedReport run_op(const FusedOptions& fusion) override {
    if (is_scaled()) {
      return all_gather_scaled_matmul(comm(), scaled_a(own_rows(a())), std::array{scaled_b()},
                                      std::array{c()}, {.fusion = fusion}, stream());
    }
    return all_gather_matmul(comm(), own_rows(a()), b(), c(), {.fusion = fusion}, stream());
  }
};

class MatmulReduceScatterWorkload final : public FusedWorkload {
 public:
  using FusedWorkload::FusedWorkload;

  std::int64_t count_wrong(std::uint64_t seed) const override {
    return wrong_in_rows(own_rows(c()), first_own_row(), seed);
  }

 private:
  FusedReport run_op(const FusedOptions& fusion) override {
    if (is_scaled()) {
      return scaled_matmul_reduce_scatter(comm(), scaled_a(a()), scaled_b(), own_rows(c()),
                                          {.op = reduce_op(), .fusion = fusion}, stream());
    }
    return matmul_reduce_scatter(comm(), a(), b(), own_rows(c()),
                                 {.op = reduce_op(), .fusion = fusion}, stream());
  }
};

// kColumns is the width of the matrix that travels.
template <std::int64_t GemmShape::*kColumns>
Point fit_shape(const Settings& settings, const Point& wanted) {
  const std::int64_t m = wanted.shape.m;
  if (m % settings.ranks != 0) {
    throw Error(ErrorCode::kInvalidArgument,
                fmt::format("{} splits M among the ranks, and {} does not divide by {}. Try M = {} "
                            "in --shape, or change --ranks.",
                            settings.op->name, m, settings.ranks,
                            (m / settings.ranks + 1) * settings.ranks));
  }
  Point point = wanted;
  const DType moved = kColumns == &GemmShape::n ? product_dtype(wanted.dtype) : wanted.dtype;
  point.bytes = m * wanted.shape.*kColumns * static_cast<std::int64_t>(size_of(moved));
  point.count = m / settings.ranks * wanted.shape.*kColumns;
  return point;
}

}  // namespace

std::vector<Op> fused_ops() {
  const std::vector dtypes = {DType::kFloat64, DType::kFloat32, DType::kFloat16, DType::kBFloat16,
                              DType::kFloat8E4M3};
  const std::vector forms = {Form::kGemmAlone, Form::kUnfused, Form::kFused, Form::kOutOfPlace};
  return {{.name = "all_gather_matmul",
           .sizing = Sizing::kGemmShape,
           .dtypes = dtypes,
           .forms = forms,
           .bus_factor = others_share,
           .fit = fit_shape<&GemmShape::k>,
           .make = make_workload<AllGatherMatmulWorkload>},
          {.name = "matmul_reduce_scatter",
           .sizing = Sizing::kGemmShape,
           .dtypes = dtypes,
           .reduce_ops = {ReduceOp::kSum, ReduceOp::kAvg},
           .forms = forms,
           .bus_factor = others_share,
           .fit = fit_shape<&GemmShape::n>,
           .make = make_workload<MatmulReduceScatterWorkload>}};
}

}  // namespace weft::bench
