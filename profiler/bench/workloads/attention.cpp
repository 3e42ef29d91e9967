#include <numeric>

#include "profiler/bench/workloads/patterns.h"
#include "profiler/bench/workloads/workload.h"
#include "weft/pass_q.h"

namespace weft::bench {
namespace {

class PassQWorkload final : public Workload {
 public:
  PassQWorkload(Communicator& comm, const Settings& settings)
      : comm_(comm), shape_(settings.attention), memory_(comm, false) {
    const std::vector<std::size_t> shards = share_out(shape_.context, settings.weights);
    first_position_ = static_cast<std::int64_t>(
        std::accumulate(shards.begin(), shards.begin() + comm.rank(), std::size_t{0}));
    lengths_.assign(shape_.tokens * comm.size(), static_cast<std::int64_t>(shards[comm.rank()]));
    const std::int64_t widest = settings.most([](const Point& at) { return at.element_bytes(); });
    const auto allocate = [&](const Shape& extents) {
      const std::int64_t count = extents[0] * extents[1] * extents[2];
      return Tensor(memory_.allocate(count * widest).view(DType::kFloat32, count), extents);
    };
    queries_ = allocate({shape_.tokens, shape_.heads, shape_.head_dim});
    out_ = allocate(queries_.shape);
    keys_ = allocate({std::ssize(lengths_) * lengths_[0], shape_.kv_heads, shape_.head_dim});
    values_ = allocate(keys_.shape);
  }

  void select(const Point& point, Form /*form*/) override {
    for (Tensor* tensor : {&queries_, &out_, &keys_, &values_}) tensor->buffer.dtype = point.dtype;
  }

  void fill(std::uint64_t seed) override {
    const AttentionPattern pattern(shape_, seed);
    memory_.spoil(out_.buffer);
    memory_.write(queries_.buffer, [&](Buffer host) { pattern.fill_queries(host, comm_.rank()); });
    const std::size_t each = keys_.buffer.count / lengths_.size();
    for (std::int64_t sequence = 0; sequence < std::ssize(lengths_); ++sequence) {
      const auto write = [&](const Tensor& cache, AttentionPattern::Source source) {
        memory_.write(cache.buffer.slice(sequence * each, each), [&](Buffer host) {
          pattern.fill_cache(host, source, sequence, first_position_);
        });
      };
      write(keys_, AttentionPattern::kKeys);
      write(values_, AttentionPattern::kValues);
    }
  }

  void run(Stream* stream) override {
    pass_q_decode(comm_, queries_, {keys_, values_, lengths_}, out_, {}, stream);
  }

  std::int64_t count_wrong(std::uint64_t seed) const override {
    return memory_.inspect(out_.buffer, [&](ConstBuffer host) {
      return AttentionPattern(shape_, seed).wrong_in_output(host, comm_.rank());
    });
  }

 private:
  Communicator& comm_;
  AttentionShape shape_;
  job::Memory memory_;
  std::int64_t first_position_ = 0;
  std::vector<std::int64_t> lengths_;
  Tensor queries_;
  Tensor out_;
  Tensor keys_;
  Tensor values_;
};

// The size is that of all ranks' queries.
void fit_attention(const Settings& settings, Point& point) {
  point.count = settings.attention.tokens * settings.attention.heads * settings.attention.head_dim;
  point.bytes = point.count * settings.ranks * point.element_bytes();
}

}  // namespace

std::vector<Op> attention_ops() {
  return {{.name = "pass_q_decode",
           .flow = job::Flow::kAllReduce,  // As many bytes: queries go out, and results come back.
           .sizing = Sizing::kAttentionShape,
           .parts = Parts::kShards,
           .dtypes = {DType::kFloat32, DType::kFloat16, DType::kBFloat16},
           .forms = {Form::kOutOfPlace},
           .fit = fit_attention,
           .make = make_workload<PassQWorkload>}};
}

}  // namespace weft::bench
