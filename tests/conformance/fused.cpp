// Each call is followed at once by the next, with other values, so that a buffer reused too early
// shows as a wrong result.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "tests/conformance/checks.h"

namespace weft::conformance {
namespace {

constexpr int kFusedRounds = 36;

struct Dense {
  Shape shape;
  Values values;
};

std::size_t product_of(const Shape& shape, std::size_t first, std::size_t end) {
  std::size_t product = 1;
  for (std::size_t dim = first; dim < end; ++dim) product *= shape[dim];
  return product;
}

Dense pick_dense(Rig& rig, const Shape& shape) {
  return {shape, rig.pick_values(product_of(shape, 0, shape.size()), DType::kFloat32)};
}

Dense triple_loop(const Dense& a, const Dense& b) {
  const std::size_t m = product_of(a.shape, 0, a.shape.size() - 1);
  const std::size_t k = b.shape[0];
  const std::size_t n = b.shape[1];
  Dense c{a.shape, Values(m * n)};
  c.shape.back() = b.shape[1];
  for (std::size_t i = 0; i < m; ++i) {
    for (std::size_t j = 0; j < n; ++j) {
      for (std::size_t l = 0; l < k; ++l)
        c.values[i * n + j] += a.values[i * k + l] * b.values[l * n + j];
    }
  }
  return c;
}

Dense concatenated(const std::vector<Dense>& parts, int dim) {
  Dense all{parts[0].shape, {}};
  const std::size_t run = product_of(all.shape, dim, all.shape.size());
  all.shape[dim] *= std::ssize(parts);
  for (std::size_t outer = 0; outer < product_of(all.shape, 0, dim); ++outer) {
    for (const Dense& part : parts) {
      for (std::size_t i = 0; i < run; ++i) all.values.push_back(part.values[outer * run + i]);
    }
  }
  return all;
}

Dense sliced(const Dense& all, int dim, int index, int slices) {
  Dense part{all.shape, {}};
  part.shape[dim] /= slices;
  const std::size_t run = product_of(part.shape, dim, part.shape.size());
  for (std::size_t i = 0; i < all.values.size(); ++i) {
    if (static_cast<int>(i / run % slices) == index) part.values.push_back(all.values[i]);
  }
  return part;
}

// The first rounds are plain fused matrices; later ones try everything.
struct Round {
  Round(Rig& rig, int number) : plain(number < kFusedRounds / 3) {
    shape.resize(plain ? 2 : 2 + rig.pick(3));
    for (std::int64_t& extent : shape) extent = pick_extent(rig, shape.size() == 2 ? 12 : 4);
    if (!plain) {
      dim = rig.pick(static_cast<int>(shape.size()));
      dtype = kAllDTypes.at(rig.pick(4));
      fusion.path = rig.pick(3) > 0 ? FusedPath::kFused : FusedPath::kUnfused;
    }
    fusion.chunks = rig.pick(kMaxChunks + 1);
  }

  std::int64_t pick_extent(Rig& rig, int most) const {
    return !plain && rig.pick(25) == 0 ? 0 : 1 + rig.pick(most);
  }

  std::string describe(const char* op) const {
    return fmt::format("{} of [{}] along {}, {} with {} chunks", op, fmt::join(shape, ", "), dim,
                       name_of(fusion.path), fusion.chunks);
  }

  bool plain;
  Shape shape;
  int dim = 0;
  DType dtype = DType::kFloat32;
  FusedOptions fusion{.path = FusedPath::kFused};
};

// 8-bit floats and their scales, which are powers of two so that nothing is rounded.
struct Scaled {
  Scaled(Rig& rig, const Shape& shape, DType type, Scaling kind)
      : stored(pick_dense(rig, shape)), dtype(type), scaling(kind) {
    scales.resize(kind == Scaling::kRow ? product_of(shape, 0, shape.size() - 1) : 1);
    for (double& scale : scales) scale = rig.flip() ? 0.5 : 1;
    if (kind == Scaling::kTensor) scales[0] /= 2;
  }

  Dense meant() const {
    Dense dense = stored;
    for (std::size_t i = 0; i < dense.values.size(); ++i) {
      dense.values[i] *= scales[scaling == Scaling::kRow ? i / stored.shape.back() : 0];
    }
    return dense;
  }

  Dense stored;
  DType dtype;
  Scaling scaling;
  Values scales;
};

Dense transposed(const Dense& matrix) {
  Dense other{{matrix.shape[1], matrix.shape[0]}, {}};
  for (std::int64_t column = 0; column < matrix.shape[1]; ++column) {
    for (std::int64_t row = 0; row < matrix.shape[0]; ++row) {
      other.values.push_back(matrix.values[row * matrix.shape[1] + column]);
    }
  }
  return other;
}

struct ScaledRound : Round {
  ScaledRound(Rig& rig, int number) : Round(rig, number) {
    shape.back() = kFloat8Alignment;
    dtype = kAllDTypes.at(1 + rig.pick(3));
    const int wide = rig.pick(3);
    if (wide > 0) (wide == 1 ? a_dtype : b_dtype) = DType::kFloat8E5M2;
    if (rig.flip()) a_scaling = Scaling::kRow;
    if (rig.flip()) b_scaling = Scaling::kRow;
  }

  bool splits_last() const { return dim + 1 == std::ssize(shape); }

  DType a_dtype = DType::kFloat8E4M3;
  DType b_dtype = DType::kFloat8E4M3;
  Scaling a_scaling = Scaling::kTensor;
  Scaling b_scaling = Scaling::kTensor;
};

// Keeps the calls' buffers until all have run, and then compares.
class Ledger {
 public:
  explicit Ledger(Rig& rig) : rig_(rig) {}

  ScaledTensor input(const Scaled& scaled) {
    const Dense scales{{std::ssize(scaled.scales)}, scaled.scales};
    return {input(scaled.stored, scaled.dtype), input(scales, DType::kFloat32).buffer,
            scaled.scaling};
  }

  Tensor input(const Dense& dense, DType dtype, bool symmetric = false) {
    arrays_.push_back(rig_.upload(dense.values, dtype, symmetric));
    return {arrays_.back().buffer, dense.shape};
  }

  Tensor output(const Dense& expected, DType dtype, const std::string& what, double tolerance = 0) {
    arrays_.push_back(rig_.blank(expected.values.size(), dtype));
    results_.push_back({arrays_.back().buffer, expected.values, what, tolerance});
    return {arrays_.back().buffer, expected.shape};
  }

  void run_and_compare(const std::vector<std::function<void(Stream*)>>& calls) {
    for (const auto& call : calls) {
      rig_.stagger();
      call(rig_.pick_stream());
    }
    rig_.finish();
    for (const Result& result : results_) {
      rig_.expect(result.buffer, result.expected, result.what, result.tolerance);
    }
  }

 private:
  struct Result {
    Buffer buffer;
    Values expected;
    std::string what;
    double tolerance;
  };

  Rig& rig_;
  std::vector<Array> arrays_;
  std::vector<Result> results_;
};

}  // namespace

void check_all_gather_matmul(Rig& rig) {
  Ledger ledger(rig);
  std::vector<std::function<void(Stream*)>> calls;
  for (int number = 0; number < kFusedRounds; ++number) {
    const Round round(rig, number);
    const std::string what = round.describe("all_gather_matmul");
    std::vector<Dense> shards(rig.ranks);
    for (Dense& shard : shards) shard = pick_dense(rig, round.shape);
    const Dense a = concatenated(shards, round.dim);
    std::vector<ConstTensor> bs;
    std::vector<Tensor> outs;
    for (int left = 1 + rig.pick(3); left > 0; --left) {
      const Shape b_shape = {a.shape.back(), round.pick_extent(rig, 7)};
      std::vector<Dense> by_rank(rig.ranks);
      for (Dense& b : by_rank) b = pick_dense(rig, b_shape);
      bs.emplace_back(ledger.input(by_rank[rig.rank], round.dtype));
      outs.push_back(ledger.output(triple_loop(a, by_rank[rig.rank]), round.dtype, what));
    }
    AllGatherMatmulOptions options{.gather_dim = round.dim, .fusion = round.fusion};
    if (rig.flip()) options.gathered = ledger.output(a, round.dtype, "A of " + what);
    const bool symmetric = rig.pick_symmetric() && number % 2 == 0;
    const Tensor shard = ledger.input(shards[rig.rank], round.dtype, symmetric);
    calls.emplace_back([=, &rig](Stream* stream) {
      const FusedReport report = all_gather_matmul(rig.comm, shard, bs, outs, options, stream);
      rig.require(report.path == options.fusion.path, what + " took another path");
      rig.require(report.reads_in_place == (symmetric && report.path == FusedPath::kFused),
                  what + " is wrong about reading in place");
    });
  }
  ledger.run_and_compare(calls);
}

void check_matmul_reduce_scatter(Rig& rig) {
  Ledger ledger(rig);
  std::vector<std::function<void(Stream*)>> calls;
  for (int number = 0; number < kFusedRounds; ++number) {
    Round round(rig, number);
    Shape b_shape = {round.shape.back(), round.pick_extent(rig, 7)};
    (round.dim + 1 == std::ssize(round.shape) ? b_shape[1] : round.shape[round.dim]) *= rig.ranks;
    const std::string what = round.describe("matmul_reduce_scatter");
    const MatmulReduceScatterOptions options{
        round.dim, rig.flip() ? ReduceOp::kAvg : ReduceOp::kSum, round.fusion};
    Tensor own_a;
    Tensor own_b;
    Dense total;
    std::vector<Values> products;
    for (int source = 0; source < rig.ranks; ++source) {
      const Dense a = pick_dense(rig, round.shape);
      const Dense b = pick_dense(rig, b_shape);
      total = triple_loop(a, b);
      products.push_back(total.values);
      if (source != rig.rank) continue;
      own_a = ledger.input(a, round.dtype);
      own_b = ledger.input(b, round.dtype);
    }
    total.values = reduced(products, options.op, round.dtype);
    // The pipeline sums the ranks' products itself, on every back end.
    const double largest_product = 4.0 * static_cast<double>(round.shape.back());
    const double tolerance = round.fusion.path == FusedPath::kFused
                                 ? 0
                                 : rig.tolerance(options.op, round.dtype, largest_product);
    const Tensor out =
        ledger.output(sliced(total, round.dim, rig.rank, rig.ranks), round.dtype, what, tolerance);
    calls.emplace_back([=, &rig](Stream* stream) {
      const FusedReport report =
          matmul_reduce_scatter(rig.comm, own_a, own_b, out, options, stream);
      rig.require(report.path == options.fusion.path, what + " took another path");
    });
  }
  ledger.run_and_compare(calls);
}

void check_all_gather_scaled_matmul(Rig& rig) {
  Ledger ledger(rig);
  std::vector<std::function<void(Stream*)>> calls;
  for (int number = kFusedRounds / 4; number < kFusedRounds; ++number) {
    ScaledRound round(rig, number);
    if (round.splits_last()) round.a_scaling = Scaling::kTensor;
    const std::string what = round.describe("all_gather_scaled_matmul");
    std::vector<Scaled> shards;
    std::vector<Dense> meant;
    std::vector<Dense> row_scales;
    for (int source = 0; source < rig.ranks; ++source) {
      Scaled& shard = shards.emplace_back(rig, round.shape, round.a_dtype, round.a_scaling);
      if (round.a_scaling == Scaling::kTensor) shard.scales = shards[0].scales;
      meant.push_back(shard.meant());
      row_scales.push_back({{round.shape.begin(), round.shape.end() - 1}, shard.scales});
    }
    if (round.a_scaling == Scaling::kRow && rig.flip()) {
      shards[rig.rank].scales = concatenated(row_scales, round.dim).values;
    }
    const Dense a = concatenated(meant, round.dim);
    std::vector<ScaledTensor> weights;
    std::vector<Tensor> outs;
    for (const DType dtype : {round.dtype, DType::kFloat32}) {
      const Scaled weight(rig, {kFloat8Alignment * (1 + rig.pick(2)), a.shape.back()},
                          round.b_dtype, round.b_scaling);
      weights.push_back(ledger.input(weight));
      outs.push_back(ledger.output(triple_loop(a, transposed(weight.meant())), dtype, what));
    }
    const ScaledTensor shard = ledger.input(shards[rig.rank]);
    calls.emplace_back([=, &rig](Stream* stream) {
      all_gather_scaled_matmul(rig.comm, shard, weights, outs,
                               {.gather_dim = round.dim, .fusion = round.fusion}, stream);
    });
  }
  ledger.run_and_compare(calls);
}

void check_scaled_matmul_reduce_scatter(Rig& rig) {
  Ledger ledger(rig);
  std::vector<std::function<void(Stream*)>> calls;
  for (int number = kFusedRounds / 4; number < kFusedRounds; ++number) {
    ScaledRound round(rig, number);
    // Where each step of the sum is rounded, only wider types hold it exactly.
    if (!rig.rounds_in_rank_order() && round.dtype == DType::kBFloat16)
      round.dtype = DType::kFloat16;
    Shape weight_shape = {kFloat8Alignment, round.shape.back()};
    (round.splits_last() ? weight_shape[0] : round.shape[round.dim]) *= rig.ranks;
    ScaledTensor own_a;
    ScaledTensor own_weight;
    Dense total;
    std::vector<Values> products;
    for (int source = 0; source < rig.ranks; ++source) {
      const Scaled a(rig, round.shape, round.a_dtype, round.a_scaling);
      const Scaled weight(rig, weight_shape, round.b_dtype, round.b_scaling);
      total = triple_loop(a.meant(), transposed(weight.meant()));
      products.push_back(total.values);
      if (source != rig.rank) continue;
      own_a = ledger.input(a);
      own_weight = ledger.input(weight);
    }
    total.values = reduced(products, ReduceOp::kSum, round.dtype);
    const Tensor out = ledger.output(sliced(total, round.dim, rig.rank, rig.ranks), round.dtype,
                                     round.describe("scaled_matmul_reduce_scatter"));
    calls.emplace_back([=, &rig](Stream* stream) {
      scaled_matmul_reduce_scatter(rig.comm, own_a, own_weight, out,
                                   {.scatter_dim = round.dim, .fusion = round.fusion}, stream);
    });
  }
  ledger.run_and_compare(calls);
}

}  // namespace weft::conformance
