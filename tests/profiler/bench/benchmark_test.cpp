#include "profiler/bench/benchmark.h"

#include <doctest/doctest.h>
#include <unistd.h>

#include <future>

#include "profiler/bench/flags.h"
#include "profiler/bench/workloads/workload.h"

namespace weft::bench {
namespace {

// A real workload whose in-place call does nothing.
class IdleInPlace final : public Workload {
 public:
  IdleInPlace(Communicator& comm, const Settings& settings)
      : real_(find_op("all_reduce").make(comm, settings)) {}

  void select(const Point& point, Form form) override {
    form_ = form;
    real_->select(point, form);
  }
  void fill(std::uint64_t seed) override { real_->fill(seed); }
  void run(Stream* stream) override {
    if (form_ != Form::kInPlace) real_->run(stream);
  }
  std::int64_t count_wrong(std::uint64_t seed) const override { return real_->count_wrong(seed); }

 private:
  std::unique_ptr<Workload> real_;
  Form form_ = Form::kOutOfPlace;
};

TEST_CASE("wrong elements are counted over all ranks, for the form that made them") {
  job::Flags flags = make_flags("all_reduce");
  flags.set("-e", "400");
  Settings settings = make_settings(flags);
  Op broken = *settings.op;
  broken.make = [](Communicator& comm, const Settings& wanted) -> std::unique_ptr<Workload> {
    return std::make_unique<IdleInPlace>(comm, wanted);
  };
  settings.op = &broken;
  const auto run_rank = [&](int rank) {
    Communicator comm(
        Options{.membership = {{rank, 2, "runner-test-" + std::to_string(getpid())}}});
    Result last;
    job::Rank own{.comm = comm,
                  .report = [&](const std::string& bytes) { last = unpack_result(bytes); }};
    run_passes(own, settings);
    return last;
  };
  auto other = std::async(std::launch::async, run_rank, 1);
  for (const Result& result : {run_rank(0), other.get()}) {
    CHECK(result.of(Form::kOutOfPlace).wrong == 0);
    CHECK(result.of(Form::kInPlace).wrong == 200);
    CHECK(result.wrong() == 200);
  }
}

}  // namespace
}  // namespace weft::bench
