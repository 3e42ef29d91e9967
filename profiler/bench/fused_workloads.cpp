#include <fmt/core.h>

#include "kernels/host/gemm.h"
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
        settings_(settings),
        shape_(settings.points.back().shape),
        a_(comm, shape_.m * shape_.k, settings.dtype),
        b_(comm, shape_.k * shape_.n, settings.dtype),
        c_(comm, shape_.m * shape_.n, settings.dtype) {}

  void select(const Point& point, Form form) override {
    shape_ = point.shape;
    form_ = form;
  }

  void fill(std::uint64_t seed) override {
    spoil(c().buffer);
    pattern(seed).fill_a(a().buffer, comm_.rank());
    pattern(seed).fill_b(b().buffer, comm_.rank());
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

  GemmPattern pattern(std::uint64_t seed) const {
    return {settings_.dtype, shape_, comm_.size(), settings_.reduce_op, seed};
  }
  Tensor a() const { return {a_.first(shape_.m * shape_.k), {shape_.m, shape_.k}}; }
  Tensor b() const { return {b_.first(shape_.k * shape_.n), {shape_.k, shape_.n}}; }
  Tensor c() const { return {c_.first(shape_.m * shape_.n), {shape_.m, shape_.n}}; }
  std::int64_t first_own_row() const { return shape_.m / comm_.size() * comm_.rank(); }
  Tensor own_rows(const Tensor& matrix) const {
    const std::int64_t rows = shape_.m / comm_.size();
    const std::int64_t columns = matrix.shape[1];
    return {matrix.buffer.slice(first_own_row() * columns, rows * columns), {rows, columns}};
  }
  Communicator& comm() const { return comm_; }
  ReduceOp reduce_op() const { return settings_.reduce_op.value_or(ReduceOp::kSum); }

 private:
  void multiply_alone() const {
    kernels::gemm({.m = shape_.m,
                   .n = shape_.n,
                   .k = shape_.k,
                   .a = a().buffer.data,
                   .a_stride = shape_.k,
                   .b = b().buffer.data,
                   .b_stride = shape_.n,
                   .c = c().buffer.data,
                   .c_stride = shape_.n,
                   .dtype = settings_.dtype,
                   .c_dtype = settings_.dtype});
  }

  Communicator& comm_;
  const Settings& settings_;
  GemmShape shape_;
  Memory a_;
  Memory b_;
  Memory c_;
  Form form_ = Form::kOutOfPlace;
  FusedReport choice_;
};

class AllGatherMatmulWorkload final : public FusedWorkload {
 public:
  using FusedWorkload::FusedWorkload;

  std::int64_t count_wrong(std::uint64_t seed) const override {
    return pattern(seed).wrong_in_rows(c().buffer, comm().rank(), 0);
  }

 private:
  FusedReport run_op(const FusedOptions& fusion) override {
    return all_gather_matmul(comm(), own_rows(a()), b(), c(), {.fusion = fusion});
  }
};

class MatmulReduceScatterWorkload final : public FusedWorkload {
 public:
  using FusedWorkload::FusedWorkload;

  std::int64_t count_wrong(std::uint64_t seed) const override {
    return pattern(seed).wrong_in_rows(own_rows(c()).buffer, comm().rank(), first_own_row());
  }

 private:
  FusedReport run_op(const FusedOptions& fusion) override {
    return matmul_reduce_scatter(comm(), a(), b(), own_rows(c()),
                                 {.op = reduce_op(), .fusion = fusion});
  }
};

// kColumns is the width of the matrix that travels.
template <std::int64_t GemmShape::*kColumns>
Point fit_shape(const Settings& settings, const Point& wanted) {
  const auto refuse = [&](const std::string& problem) {
    throw Error(ErrorCode::kInvalidArgument, fmt::format("{} {}", settings.op->name, problem));
  };
  const std::int64_t m = wanted.shape.m;
  if (m % settings.ranks != 0) {
    refuse(
        fmt::format("splits M among the ranks, and {} does not divide by {}. Try M = {} in "
                    "--shape, or change --ranks.",
                    m, settings.ranks, (m / settings.ranks + 1) * settings.ranks));
  }
  if (!is_floating(settings.dtype)) {
    refuse(fmt::format("cannot multiply {}. Give -d a floating type.", name_of(settings.dtype)));
  }
  const ReduceOp op = settings.reduce_op.value_or(ReduceOp::kSum);
  if (op != ReduceOp::kSum && op != ReduceOp::kAvg) {
    refuse(fmt::format("cannot reduce by {}. Give -o sum or avg.", name_of(op)));
  }
  const std::int64_t elements = m * wanted.shape.*kColumns;
  return {elements * static_cast<std::int64_t>(size_of(settings.dtype)), elements / settings.ranks,
          wanted.shape};
}

template <typename Kind>
std::unique_ptr<Workload> make_fused(Communicator& comm, const Settings& settings) {
  return std::make_unique<Kind>(comm, settings);
}

}  // namespace

std::vector<Op> fused_ops() {
  const std::vector<Form> forms = {Form::kGemmAlone, Form::kUnfused, Form::kFused,
                                   Form::kOutOfPlace};
  return {{.name = "all_gather_matmul",
           .fused = true,
           .forms = forms,
           .bus_factor = others_share,
           .fit = fit_shape<&GemmShape::k>,
           .make = make_fused<AllGatherMatmulWorkload>},
          {.name = "matmul_reduce_scatter",
           .fused = true,
           .reduces = true,
           .forms = forms,
           .bus_factor = others_share,
           .fit = fit_shape<&GemmShape::n>,
           .make = make_fused<MatmulReduceScatterWorkload>}};
}

}  // namespace weft::bench
