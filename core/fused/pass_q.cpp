#include "weft/pass_q.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>
#include <cmath>

#include "core/fused/plan_runner.h"
#include "core/fused/tensors.h"
#include "core/runtime/group.h"
#include "core/runtime/range.h"

namespace weft {
namespace core {
namespace {

constexpr Op kDecode = Op::kPassQDecode;

/// The checked arguments, as the problems that the kernels get once the scratch is known.
struct DecodeJob {
  AttentionProblem attention;
  AttentionFunction own_attention;
  kernels::AttentionMerge merge;
  std::vector<std::int64_t> starts;  ///< Of each sequence in the cache, and then its end.

  /// Of the partials of one rank's queries.
  std::size_t block_floats() const { return kernels::partial_floats(merge.rows, merge.head_dim); }
};

void attend_round_the_ring(Workspace& workspace, const CallInfo& call, const DecodeJob& job,
                           float* partials) {
  const AttentionProblem& shape = job.attention;
  const std::size_t head_bytes = shape.head_dim * size_of(shape.dtype);
  const std::size_t row_bytes = shape.heads * head_bytes;
  const auto attend_block = [&](const CallInfo& on_stream, const Step& step, const std::byte* q) {
    AttentionProblem problem = shape;
    problem.q = q;
    problem.starts = job.starts.data() + step.to.first;
    problem.out = partials + step.chunk * job.block_floats();
    problem.log_sum_exp = problem.out + job.merge.rows * shape.head_dim;
    const std::int64_t positions = problem.starts[shape.tokens] - problem.starts[0];
    const auto cache_bytes = static_cast<std::int64_t>(2 * positions * shape.kv_heads * head_bytes);
    const Range range(on_stream,
                      {"attention", nvtx::Category::kCompute, cache_bytes, step.peer, step.chunk});
    if (job.own_attention) return job.own_attention(problem, on_stream.stream);
    workspace.engine().attend(on_stream, problem);
  };
  run_plan(workspace, call, plan_pass_q({call.rank, call.ranks, shape.tokens}),
           {.row_bytes = row_bytes, .input = shape.q}, attend_block);
}

void bring_home(Backend& backend, const CallInfo& call, ConstBuffer partials, Buffer home) {
  const std::size_t block = home.count / call.ranks;
  std::vector<ConstBuffer> ins(call.ranks);
  std::vector<Buffer> outs(call.ranks);
  for (int rank = 0; rank < call.ranks; ++rank) {
    ins[rank] = partials.slice(rank * block, block);
    outs[rank] = home.slice(rank * block, block);
  }
  const Range range(call, {"all_to_all", nvtx::Category::kCommunication, call.bytes});
  backend.all_to_all(call, ins, outs);
}

void decode(Workspace& workspace, const CallInfo& call, const DecodeJob& job) {
  const auto floats = [&](Scratch use) {
    return Buffer(workspace.scratch(use, call.bytes), call.ranks * job.block_floats(),
                  DType::kFloat32, call.device);
  };
  const Buffer partials = floats(Scratch::kOutput);
  const Buffer home = floats(Scratch::kInput);
  attend_round_the_ring(workspace, call, job, static_cast<float*>(partials.data));
  bring_home(workspace.backend(), call, partials, home);
  kernels::AttentionMerge merge = job.merge;
  merge.partials = static_cast<const float*>(home.data);
  const Range range(call, {"merge_partials", nvtx::Category::kCompute, call.bytes});
  workspace.engine().merge_attention(call, merge);
}

void check_queries_and_cache(const ConstTensor& q, const KvShard& cache) {
  if (q.shape.size() != 3 || q.shape[1] < 1 || q.shape[2] < 1) {
    refuse(kDecode, fmt::format("`q` has the shape [{}], but must be [tokens, heads, head_dim], "
                                "with heads and head_dim of 1 or more.",
                                fmt::join(q.shape, ", ")));
  }
  if (q.buffer.dtype != DType::kFloat32 && size_of(q.buffer.dtype) != 2) {
    refuse(kDecode, fmt::format("`q` is {}, but must be float32, float16 or bfloat16.",
                                name_of(q.buffer.dtype)));
  }
  const Shape& keys = cache.keys.shape;
  if (keys.size() != 3 || keys[1] < 1 || q.shape[1] % keys[1] != 0 || keys[2] != q.shape[2]) {
    refuse(kDecode, fmt::format("`keys` has the shape [{}], but must be [positions, kv_heads, {}], "
                                "where kv_heads divides the {} heads of `q`.",
                                fmt::join(keys, ", "), q.shape[2], q.shape[1]));
  }
  const auto check = [&q](const char* name, const ConstTensor& tensor, const Shape& shape) {
    require_alike(kDecode, {"q", q.buffer}, {name, tensor.buffer});
    check_shape(kDecode, q, name, tensor, shape);
  };
  check("q", q, q.shape);
  check("keys", cache.keys, keys);
  check("values", cache.values, keys);
}

void check_decode_results(const ConstTensor& q, const KvShard& cache, const Tensor& out,
                          const std::optional<Tensor>& log_sum_exp) {
  require_alike(kDecode, {"q", q.buffer}, {"out", out.buffer});
  check_shape(kDecode, q, "out", out, q.shape);
  std::vector<Argument> written = {{"out", out.buffer}};
  if (log_sum_exp) {
    const Buffer& buffer = log_sum_exp->buffer;
    if (buffer.dtype != DType::kFloat32 || buffer.device != q.buffer.device) {
      refuse(kDecode,
             fmt::format("`log_sum_exp` must be float32 in {} memory.", name_of(q.buffer.device)));
    }
    check_shape(kDecode, *log_sum_exp, "log_sum_exp", *log_sum_exp, {q.shape[0], q.shape[1]});
    written.push_back({"log_sum_exp", buffer});
    require_apart(kDecode, written[0], written[1]);
  }
  for (const Argument& result : written) {
    require_apart(kDecode, result, {"q", q.buffer});
    require_apart(kDecode, result, {"keys", cache.keys.buffer});
    require_apart(kDecode, result, {"values", cache.values.buffer});
  }
}

std::vector<std::int64_t> sequence_starts(const KvShard& cache, std::int64_t sequences) {
  if (std::ssize(cache.lengths) != sequences) {
    refuse(kDecode, fmt::format("`lengths` has {} entries, but needs {}: one for each token of "
                                "each rank.",
                                cache.lengths.size(), sequences));
  }
  const std::int64_t positions = cache.keys.shape[0];
  std::vector<std::int64_t> starts = {0};
  for (const std::int64_t length : cache.lengths) {
    if (length < 0 || length > positions) {
      refuse(kDecode, fmt::format("`lengths` holds {}, but `keys` has {} positions. Each length "
                                  "must be from 0 to that.",
                                  length, positions));
    }
    starts.push_back(starts.back() + length);
  }
  if (starts.back() != positions) {
    refuse(kDecode, fmt::format("`lengths` add up to {}, but must to the {} positions of `keys`.",
                                starts.back(), positions));
  }
  return starts;
}

}  // namespace
}  // namespace core

void pass_q_decode(Communicator& comm, const ConstTensor& q, const KvShard& cache,
                   const Tensor& out, const PassQOptions& options, Stream* stream) {
  using core::CallInfo;
  core::check_queries_and_cache(q, cache);
  core::check_decode_results(q, cache, out, options.log_sum_exp);
  const std::int64_t tokens = q.shape[0];
  const std::int64_t head_dim = q.shape[2];
  const float scale = options.scale.value_or(1 / std::sqrt(static_cast<float>(head_dim)));
  if (!std::isfinite(scale)) {
    refuse(core::kDecode, fmt::format("`scale` is {}, but must be finite.", scale));
  }
  void* const log_sum_exp = options.log_sum_exp ? options.log_sum_exp->buffer.data : nullptr;
  const core::DecodeJob job{.attention = {.tokens = tokens,
                                          .heads = q.shape[1],
                                          .kv_heads = cache.keys.shape[1],
                                          .head_dim = head_dim,
                                          .q = q.buffer.data,
                                          .keys = cache.keys.buffer.data,
                                          .values = cache.values.buffer.data,
                                          .dtype = q.buffer.dtype,
                                          .scale = scale},
                            .own_attention = options.attention,
                            .merge = {.shards = comm.size(),
                                      .rows = tokens * q.shape[1],
                                      .head_dim = head_dim,
                                      .out = out.buffer.data,
                                      .dtype = q.buffer.dtype,
                                      .log_sum_exp = static_cast<float*>(log_sum_exp)},
                            .starts = core::sequence_starts(cache, tokens * comm.size())};
  CallInfo call = core::call_on(core::kDecode, q.buffer);
  call.bytes = static_cast<std::int64_t>(comm.size() * job.block_floats() * sizeof(float));
  call.detail = core::hash_combine(core::hash_shape(job.attention.kv_heads, q.shape),
                                   std::bit_cast<std::uint32_t>(scale));

  comm.group().submit(call, stream, [job](core::Workspace& workspace, const CallInfo& numbered) {
    const core::Range range(numbered, nvtx::Category::kCall);
    core::decode(workspace, numbered, job);
  });
}

}  // namespace weft
