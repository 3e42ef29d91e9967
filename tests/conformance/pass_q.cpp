#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/conformance/checks.h"

namespace weft::conformance {
namespace {

// What all ranks hold. The values are multiples of 1/8 up to 2, which every type keeps exactly.
struct Decoding {
  Decoding(Rig& rig, int round)
      : tokens(round == 0 ? 0 : 1 + rig.pick(3)),
        kv_heads(1 + rig.pick(3)),
        heads(kv_heads * (1 + rig.pick(3))),
        head_dim(1 + rig.pick(20)),
        q(draw(rig, rig.ranks * tokens * heads * head_dim)) {
    // The larger scale gives scores whose exp() is beyond float32.
    if (round % 4 >= 2) scale = round % 4 == 2 ? -0.25F : 16.0F;
    for (int rank = 0; rank < rig.ranks; ++rank) {
      const bool is_empty = round == 1 || rig.pick(5) == 0;
      Shard& shard = shards.emplace_back();
      shard.lengths.resize(rig.ranks * tokens);
      for (std::int64_t& length : shard.lengths) {
        length = is_empty || rig.pick(3) == 0 ? 0 : 1 + rig.pick(rig.flip() ? 4 : 70);
        shard.positions += length;
      }
      shard.keys = draw(rig, shard.positions * kv_heads * head_dim);
      shard.values = draw(rig, shard.positions * kv_heads * head_dim);
    }
  }

  static Values draw(Rig& rig, std::int64_t count) {
    Values values(count);
    for (double& value : values) value = (rig.pick(33) - 16) / 8.0;
    return values;
  }

  struct Shard {
    std::vector<std::int64_t> lengths;
    std::int64_t positions = 0;
    Values keys;
    Values values;
  };

  std::int64_t tokens;
  std::int64_t kv_heads;
  std::int64_t heads;
  std::int64_t head_dim;
  Values q;
  std::optional<float> scale;
  std::vector<Shard> shards;
};

struct Attended {
  Values out;
  Values log_sum_exp;
};

// The textbook form, over the sequence's whole cache at once.
void attend_plainly(const Decoding& all, std::int64_t sequence, std::int64_t head, Attended& to) {
  const double* const q = all.q.data() + (sequence * all.heads + head) * all.head_dim;
  const double scale = all.scale ? *all.scale : 1 / std::sqrt(static_cast<double>(all.head_dim));
  Values scores;
  std::vector<const double*> values;
  for (const Decoding::Shard& shard : all.shards) {
    const std::int64_t first =
        std::accumulate(shard.lengths.begin(), shard.lengths.begin() + sequence, std::int64_t{0});
    for (std::int64_t position = first; position < first + shard.lengths[sequence]; ++position) {
      const auto at = (position * all.kv_heads + head * all.kv_heads / all.heads) * all.head_dim;
      scores.push_back(scale * std::inner_product(q, q + all.head_dim, &shard.keys[at], 0.0));
      values.push_back(&shard.values[at]);
    }
  }
  const double largest = scores.empty() ? 0 : *std::max_element(scores.begin(), scores.end());
  double total = 0;
  for (const double score : scores) total += std::exp(score - largest);
  to.log_sum_exp.push_back(largest + std::log(total));
  for (std::int64_t i = 0; i < all.head_dim; ++i) {
    double& element = to.out.emplace_back();
    for (std::size_t position = 0; position < scores.size(); ++position) {
      element += std::exp(scores[position] - largest) / total * values[position][i];
    }
  }
}

// Results are below 2 in size, so a 16-bit float may round to the neighbour this far away.
double decode_tolerance(DType dtype) {
  if (dtype == DType::kFloat32) return 1e-4;
  return dtype == DType::kFloat16 ? 0x1p-10 : 0x1p-7;
}

void decode_once(Rig& rig, int round, DType dtype) {
  const Decoding all(rig, round);
  Attended expected;
  for (std::int64_t row = 0; row < all.tokens * all.heads; ++row) {
    attend_plainly(all, rig.rank * all.tokens + row / all.heads, row % all.heads, expected);
  }
  const Decoding::Shard& own = all.shards[rig.rank];
  const std::size_t count = expected.out.size();
  const Array q = rig.upload(part_of(all.q, rig.rank * count, count), dtype);
  const Array keys = rig.upload(own.keys, dtype);
  const Array values = rig.upload(own.values, dtype);
  const Array out = rig.blank(count, dtype);
  const Array log_sum_exp = rig.blank(expected.log_sum_exp.size(), DType::kFloat32);
  const Shape q_shape = {all.tokens, all.heads, all.head_dim};
  const Shape kv_shape = {own.positions, all.kv_heads, all.head_dim};
  PassQOptions options{.scale = all.scale};
  if (round % 5 != 4) options.log_sum_exp = Tensor(log_sum_exp.buffer, {all.tokens, all.heads});

  rig.stagger();
  pass_q_decode(rig.comm, {q.buffer, q_shape},
                {{keys.buffer, kv_shape}, {values.buffer, kv_shape}, own.lengths},
                {out.buffer, q_shape}, options, rig.pick_stream());
  rig.finish();
  const std::string what = fmt::format("pass_q_decode in round {}", round);
  rig.expect(out.buffer, expected.out, what, decode_tolerance(dtype));
  if (options.log_sum_exp) {
    rig.expect(log_sum_exp.buffer, expected.log_sum_exp, "log-sum-exp of " + what, 2e-4);
  }
}

}  // namespace

void check_pass_q(Rig& rig) {
  for (const DType dtype : {DType::kFloat32, DType::kFloat16, DType::kBFloat16}) {
    for (int round = 0; round < 9; ++round) decode_once(rig, round, dtype);
  }
}

}  // namespace weft::conformance
