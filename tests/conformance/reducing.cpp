#include <fmt/format.h>

#include <cmath>

#include "tests/conformance/checks.h"

namespace weft::conformance {
namespace {

constexpr std::array kAlgorithms = {AllReduceAlgorithm::kAuto, AllReduceAlgorithm::kOneShot,
                                    AllReduceAlgorithm::kTwoShot, AllReduceAlgorithm::kPipeline};

void all_reduce_once(Rig& rig, DType dtype, std::size_t count, AllReduceOptions options,
                     bool symmetric) {
  const auto inputs = rig.pick_inputs(count, dtype);
  const Array in = rig.upload(inputs[rig.rank], dtype, symmetric);
  const bool in_place = rig.flip();
  const Array out = in_place ? in : rig.blank(count, dtype, symmetric);
  Values expected = reduced(inputs, options.op, dtype);
  Array bias;
  // An average is rounded before the bias is added, which the exact reference does not follow.
  if (options.op != ReduceOp::kAvg && rig.flip()) {
    const Values values = rig.pick_values(count, dtype);
    bias = rig.upload(values, dtype);
    options.bias = bias.buffer;
    expected = reduced({expected, values}, ReduceOp::kSum, dtype);
  }
  rig.stagger();
  all_reduce(rig.comm, in.buffer, out.buffer, options, rig.pick_stream());
  rig.finish();
  rig.expect(out.buffer, expected,
             fmt::format("all_reduce, {}, algorithm {}", name_of(options.op),
                         static_cast<int>(options.algorithm)),
             rig.tolerance(options.op, dtype));
  if (!in_place) rig.expect(in.buffer, inputs[rig.rank], "all_reduce's input");
}

// As PyTorch combines them: the sum of two bools is their "or".
Values reduced_as_bits(const std::vector<Values>& inputs, ReduceOp op) {
  Values result = inputs[0];
  for (std::size_t i = 0; i < result.size(); ++i) {
    auto bits = static_cast<std::int64_t>(result[i]);
    for (std::size_t source = 1; source < inputs.size(); ++source) {
      const auto next = static_cast<std::int64_t>(inputs[source][i]);
      if (op == ReduceOp::kBitOr || op == ReduceOp::kSum || op == ReduceOp::kMax) bits |= next;
      if (op == ReduceOp::kBitAnd || op == ReduceOp::kProd || op == ReduceOp::kMin) bits &= next;
      if (op == ReduceOp::kBitXor) bits ^= next;
    }
    result[i] = static_cast<double>(bits);
  }
  return result;
}

void reduce_bits_once(Rig& rig, DType dtype, ReduceOp op) {
  const std::size_t count = 1 + rig.pick(rig.flip() ? 9 : 3000);
  const auto inputs = rig.pick_inputs(count * rig.ranks, dtype);
  const Values expected = reduced_as_bits(inputs, op);
  const Array in = rig.upload(inputs[rig.rank], dtype);
  const Array part = rig.blank(count, dtype);
  const std::string what = fmt::format("the reduction {}", name_of(op));
  const bool must_refuse = is_bitwise(op) && rig.comm.backend(in.buffer.device) == "nccl";
  try {
    reduce_scatter(rig.comm, in.buffer, part.buffer, op);
  } catch (const Error& error) {
    if (must_refuse && error.code() == ErrorCode::kUnavailable) return;
    throw;
  }
  rig.require(!must_refuse, what + " was not refused");
  rig.expect(part.buffer, part_of(expected, count * rig.rank, count), what);
  all_reduce(rig.comm, in.buffer, in.buffer, op);
  rig.expect(in.buffer, expected, what);
}

}  // namespace

void check_bits(Rig& rig) {
  for (const ReduceOp op : {ReduceOp::kBitAnd, ReduceOp::kBitOr, ReduceOp::kBitXor}) {
    for (const DType dtype : kMovedDTypes) {
      if (!is_floating(dtype)) reduce_bits_once(rig, dtype, op);
    }
  }
  for (const ReduceOp op : {ReduceOp::kSum, ReduceOp::kProd, ReduceOp::kMin, ReduceOp::kMax}) {
    reduce_bits_once(rig, DType::kBool, op);
  }
}

void check_all_reduce(Rig& rig) {
  for (const DType dtype : kAllDTypes) {
    for (const ReduceOp op : kAllReduceOps) {
      const std::size_t count = rig.pick_count(dtype, 40'000);
      const AllReduceAlgorithm algorithm = kAlgorithms.at(rig.pick(kAlgorithms.size()));
      all_reduce_once(rig, dtype, count, {.op = op, .algorithm = algorithm}, rig.pick_symmetric());
    }
  }
  constexpr std::size_t kSeveralPieces = 70'001;
  for (const AllReduceAlgorithm algorithm : kAlgorithms) {
    all_reduce_once(rig, DType::kFloat64, kSeveralPieces, {.algorithm = algorithm}, false);
  }
  all_reduce_once(rig, DType::kFloat64, kSeveralPieces, {}, rig.has_symmetric_memory());
}

// Values of very different sizes, so that any other order of summing rounds differently.
void check_same_bits(Rig& rig) {
  constexpr std::size_t kCount = 5000;
  for (const DType dtype : {DType::kFloat32, DType::kBFloat16}) {
    Values own;
    std::vector<float> in_rank_order(kCount, 0);
    for (int source = 0; source < rig.ranks; ++source) {
      Values values(kCount);
      for (std::size_t i = 0; i < kCount; ++i) {
        const int digits = rig.pick(255) - 127;
        values[i] = std::ldexp(digits, rig.pick(dtype == DType::kFloat32 ? 40 : 6) - 20);
        in_rank_order[i] += static_cast<float>(values[i]);
      }
      if (source == rig.rank) own = values;
    }
    for (const AllReduceAlgorithm algorithm : kAlgorithms) {
      const Array data = rig.upload(own, dtype, rig.pick_symmetric());
      all_reduce(rig.comm, data.buffer, data.buffer, {.algorithm = algorithm});
      if (rig.rounds_in_rank_order()) {
        rig.expect(data.buffer, {in_rank_order.begin(), in_rank_order.end()},
                   "a float32 sum in rank order");
      } else {
        const Array on_first = rig.blank(kCount, dtype);
        broadcast(rig.comm, data.buffer, on_first.buffer, 0);
        rig.expect(data.buffer, rig.download(on_first.buffer), "the sum that rank 0 got");
      }
    }
  }
}

void check_reduce_scatter(Rig& rig) {
  const auto once = [&rig](DType dtype, ReduceOp op, std::size_t count, bool symmetric) {
    const auto inputs = rig.pick_inputs(count * rig.ranks, dtype);
    const Array in = rig.upload(inputs[rig.rank], dtype, symmetric);
    const Array apart = rig.blank(count, dtype);
    const Buffer out = rig.flip() ? in.buffer.slice(count * rig.rank, count) : apart.buffer;
    rig.stagger();
    reduce_scatter(rig.comm, in.buffer, out, op, rig.pick_stream());
    rig.finish();
    rig.expect(out, part_of(reduced(inputs, op, dtype), count * rig.rank, count),
               fmt::format("reduce_scatter, {}", name_of(op)), rig.tolerance(op, dtype));
  };
  for (const DType dtype : kAllDTypes) {
    for (const ReduceOp op : kAllReduceOps) {
      const std::size_t count = rig.pick_count(dtype, 8000 / rig.ranks);
      once(dtype, op, count, rig.pick_symmetric());
    }
  }
  once(DType::kInt64, ReduceOp::kSum, 90'001 / rig.ranks, false);
  once(DType::kInt64, ReduceOp::kSum, 90'001 / rig.ranks, rig.has_symmetric_memory());
}

void check_coalesced(Rig& rig) {
  for (const DType dtype : kAllDTypes) {
    for (const ReduceOp op : kAllReduceOps) {
      const bool in_place = rig.flip();
      const std::size_t largest_bytes = dtype == DType::kFloat64 ? 200'000 : 1000;
      std::vector<Array> arrays;
      std::vector<ConstBuffer> ins;
      std::vector<Buffer> outs;
      std::vector<Values> expected;
      for (int left = 1 + rig.pick(9); left > 0; --left) {
        const auto inputs = rig.pick_inputs(rig.pick_count(dtype, largest_bytes), dtype);
        arrays.push_back(rig.upload(inputs[rig.rank], dtype));
        ins.emplace_back(arrays.back().buffer);
        if (!in_place) arrays.push_back(rig.blank(ins.back().count, dtype));
        outs.push_back(arrays.back().buffer);
        expected.push_back(reduced(inputs, op, dtype));
      }
      rig.stagger();
      if (in_place) {
        all_reduce_coalesced(rig.comm, outs, op, rig.pick_stream());
      } else {
        all_reduce_coalesced(rig.comm, ins, outs, op, rig.pick_stream());
      }
      rig.finish();
      for (std::size_t index = 0; index < outs.size(); ++index) {
        rig.expect(outs[index], expected[index], fmt::format("coalesced {}", name_of(op)),
                   rig.tolerance(op, dtype));
      }
    }
  }
}

void check_reduce(Rig& rig) {
  const auto once = [&rig](DType dtype, ReduceOp op, std::size_t count) {
    const auto inputs = rig.pick_inputs(count, dtype);
    const int root = rig.pick(rig.ranks);
    const Array in = rig.upload(inputs[rig.rank], dtype);
    const Array out = rig.flip() ? in : rig.blank(count, dtype);
    rig.stagger();
    reduce(rig.comm, in.buffer, out.buffer, root, op, rig.pick_stream());
    rig.finish();
    if (rig.rank == root) {
      rig.expect(out.buffer, reduced(inputs, op, dtype), fmt::format("reduce, {}", name_of(op)),
                 rig.tolerance(op, dtype));
    } else {
      rig.expect(in.buffer, inputs[rig.rank], "reduce's input");
    }
  };
  for (const DType dtype : kAllDTypes) {
    for (const ReduceOp op : kAllReduceOps) once(dtype, op, rig.pick_count(dtype, 5000));
  }
  once(DType::kFloat64, ReduceOp::kSum, 70'001);
}

}  // namespace weft::conformance
