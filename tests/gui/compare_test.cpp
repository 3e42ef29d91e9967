#include <doctest/doctest.h>

#include "gui/state/app.h"
#include "profiler/source/source.h"
#include "tests/gui/job_run.h"
#include "tests/support/files.h"
#include "weft/error.h"

namespace weft::gui {
namespace {

using test::kSampleEpochNs;

std::shared_ptr<const Document> job_document(const test::JobShape& shape) {
  return std::make_shared<const Document>(test::job_run(shape));
}

void store_job(App& app, const test::JobShape& shape) {
  model::Run run = test::job_run(shape);
  source::save(run, app.runs.store);
  app.runs.refresh();
}

}  // namespace

TEST_CASE("steps pair by number, or in order if the runs share none") {
  const auto first = job_document({});
  const std::vector<Anchor> shared = pair_steps(*first, *job_document({.first_step = 3}));
  REQUIRE(shared.size() == 2);
  CHECK(shared[0].name == "step 3");
  CHECK(shared[0].before.start_ns - shared[0].after.start_ns == 2'000'000);
  CHECK(pair_steps(*first, *job_document({.first_step = 7})).at(1).name == "steps 2 and 8");
  CHECK(pair_steps(*first, Document(test::sample_run())).size() == 1);
}

TEST_CASE("two views stay on one scale, whichever of them moves") {
  constexpr std::int64_t kLaterNs = 3'600'000'000'007;
  View open(job_document({}));
  {
    Comparison comparison(open, job_document({.start_ns = kLaterNs}), Side::kAfter);
    View& other = comparison.view(Side::kAfter);
    CHECK(open.viewport().origin_ns == kSampleEpochNs + 1'000'000);
    for (View* moved : {&open, &other}) {
      const double span_ns = moved->viewport().span_ns;
      moved->zoom(2, 0.3);
      comparison.update();
      CHECK(open.viewport().span_ns == span_ns / 2);
      CHECK(other.viewport().span_ns == span_ns / 2);
      CHECK(other.viewport().time_at(0) - open.viewport().time_at(0) == kLaterNs);
    }
  }
  CHECK(open.viewport().origin_ns == kSampleEpochNs);
}

TEST_CASE("the verdict is of the after side, and turns round with the sides") {
  View open(job_document({}));
  Comparison comparison(open, job_document({.late_gemm_ns = 100'000}), Side::kAfter);
  comparison.wait();
  REQUIRE(comparison.differences() != nullptr);
  CHECK(comparison.differences()->diff.verdict == analysis::Outcome::kFaster);
  CHECK(comparison.differences()->headline().starts_with(
      "step time went from 1.00 ms to 700 us (-30.0%)"));
  CHECK(comparison.differences()->changes.text().find("gemm\t250 us\t100 us\t-150 us") !=
        std::string::npos);
  comparison.swap_sides();
  comparison.wait();
  CHECK(&comparison.view(Side::kAfter) == &open);
  CHECK(comparison.differences()->diff.verdict == analysis::Outcome::kSlower);

  comparison.swap_sides();
  comparison.swap_sides();  // Before the first swap's differences are taken in.
  comparison.wait();
  CHECK(comparison.differences()->diff.verdict == analysis::Outcome::kSlower);
}

TEST_CASE("one command compares a fused run with its unfused twin, and ends that again") {
  const test::TempDir folder;
  App app(folder / "weft.db");
  store_job(app, {.name = "demo-op-fused-2", .late_gemm_ns = 100'000});
  store_job(app, {.name = "demo-op-unfused"});
  app.open("demo-op-fused-2");
  app.session.finish_loading();
  CHECK(!app.session.can_compare_forms());
  store_job(app, {.name = "demo-op-unfused-2"});

  app.session.toggle_comparison();
  app.session.finish_comparing();
  REQUIRE(app.session.comparison() != nullptr);
  CHECK(app.session.comparison()->name(Side::kBefore) == "demo-op-unfused-2");
  CHECK(app.session.tab == Tab::kDifferences);
  app.session.comparison()->set_focus(Side::kBefore);
  app.session.inspector().show_collective(0);
  CHECK(app.session.comparison()->view(Side::kBefore).selection().collective == 0);
  CHECK(app.session.comparison()->view(Side::kAfter).selection().empty());

  app.session.toggle_comparison();
  CHECK(app.session.comparison() == nullptr);
  app.session.compare_with("absent");
  CHECK_THROWS_AS(app.session.finish_comparing(), Error);
  CHECK(app.view()->document().run.name == "demo-op-fused-2");
}

TEST_CASE("a benchmark that traced both forms is compared with itself") {
  model::Run run = {.name = "bench",
                    .attributes = {{model::attribute::kBench, R"({"results":[]})"}}};
  run.ranks.push_back({.number = 0, .tracks = {{"1", "1"}, {"1", "2"}, {"1", "3"}}});
  test::add_sample(run, 0, "unfused", "weft_call", 0, 900'000);
  test::add_sample(run, 1, "pull", "weft_comm", 0, 300'000);
  test::add_sample(run, 2, "gemm", "weft_compute", 300'000, 900'000);
  test::add_sample(run, 0, "fused", "weft_call", 2'000'000, 2'600'000);
  test::add_sample(run, 1, "pull", "weft_comm", 2'000'000, 2'300'000);
  test::add_sample(run, 2, "gemm", "weft_compute", 2'000'000, 2'600'000);
  View open(std::make_shared<const Document>(std::move(run)));
  REQUIRE(pair_forms(open.document()).size() == 1);
  Comparison comparison(open);
  comparison.wait();
  CHECK(comparison.view(Side::kBefore).viewport().origin_ns == kSampleEpochNs);
  CHECK(open.viewport().origin_ns == kSampleEpochNs + 2'000'000);
  REQUIRE(comparison.differences() != nullptr);
  CHECK(comparison.differences()->diff.headline.value().change.delta_ns() == -300'000);
}

}  // namespace weft::gui
