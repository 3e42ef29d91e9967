#include "profiler/timeline/layout/layout.h"

#include <doctest/doctest.h>

#include <algorithm>

#include "profiler/timeline/labels.h"
#include "profiler/timeline/layout/strip.h"
#include "tests/profiler/timeline/sample_run.h"

namespace weft::timeline {
namespace {

using test::kSampleEpochNs;

/// The sample's millisecond on 1000 pixels, with every row open.
struct Page {
  explicit Page(const model::Run& run)
      : analysis(run),
        indexed(analysis),
        rows(stack_rows(indexed, {std::vector(run.ranks.size(), Detail::kAll)}, Medium::kWindow)) {}

  Scene scene() const {
    Scene laid_out;
    lay_out_rows(rows, frame, laid_out);
    return laid_out;
  }

  analysis::Analysis analysis;
  Timeline indexed;
  Landmarks landmarks{indexed};
  std::vector<Row> rows;
  Frame frame = {.area = {-kGutterWidth, 0, 1000, 400},
                 .viewport = {kSampleEpochNs, 0, 1'000'000},
                 .measure = test::six_pixels_a_byte,
                 .landmarks = &landmarks};
};

bool says(const Scene& scene, std::string_view text) {
  return std::any_of(scene.texts.begin(), scene.texts.end(),
                     [&](const Text& entry) { return entry.text == text; });
}

}  // namespace

TEST_CASE("the strip hatches exactly the communication that no compute hides") {
  const model::Run run = test::sample_run();
  Scene scene = Page(run).scene();
  std::erase_if(scene.boxes, [](const Box& box) { return !box.hatched; });
  REQUIRE(scene.boxes.size() == 1);
  CHECK(scene.boxes[0].rect.left == 600);
  CHECK(scene.boxes[0].rect.right == 1000);
  CHECK(says(scene, "400 us exposed"));
  CHECK(says(scene, "33% of 600 us hidden"));
}

TEST_CASE("a point finds the event under it, and nothing in a gap") {
  const model::Run run = test::sample_run();
  const Page page(run);
  const auto event_at = [&](std::size_t row, float x) {
    return hit_test(page.rows, page.frame, x, page.rows[row].top + 5).value().event;
  };
  CHECK(event_at(1, 500) == 0U);
  CHECK(event_at(2, 500) == 1U);
  CHECK_FALSE(event_at(2, 300));
  CHECK_FALSE(hit_test(page.rows, page.frame, 500, 399));
}

TEST_CASE("boxes are bounded by pixels, and one long slice among many stays visible") {
  model::Run run = test::sample_run();
  for (std::int64_t ns = 0; ns < 400'000; ns += 4) {
    test::add_sample(run, 1, "short", ns % 8 == 0 ? "weft_comm" : "weft_copy", ns, ns + 2);
  }
  Page page(run);
  for (const double span_ns : {1e6, 4e6, 1e7}) {
    page.frame.viewport.span_ns = span_ns;
    const Scene scene = page.scene();
    CHECK(scene.boxes.size() < 3000);
    CHECK(says(scene, "pull"));
  }
}

TEST_CASE("one long kernel among millions of short ones is drawn at every zoom") {
  constexpr std::int64_t kShortOnes = 2'000'000;
  constexpr std::int64_t kLongStartNs = 1'234'567 * 10;
  model::Run run = {.ranks = {{.number = 0, .tracks = {{"0", "7"}}}}};
  const model::LabelId label = run.labels.intern("short", "kernel");
  for (std::int64_t ns = 0; ns < kShortOnes * 10; ns += 10) {
    run.ranks[0].events.append({label, 0, kSampleEpochNs + ns + (ns < kLongStartNs ? 0 : 500), 8});
  }
  const model::EventId long_one = test::add_sample(run, 0, "ncclDevKernel_AllReduce", "kernel",
                                                   kLongStartNs, kLongStartNs + 500);
  Page page(run);
  const Color color = slice_color({0, long_one}, page.frame);
  for (std::int64_t span_ns = 10; span_ns < 100'000'000; span_ns += span_ns / 2) {
    for (const float pixel : {1.0F, 0.5F}) {
      CAPTURE(span_ns);
      const auto span = static_cast<double>(span_ns);
      page.frame.pixel = pixel;
      page.frame.viewport = {kSampleEpochNs, kLongStartNs + 250 - span / 2, span};
      const Scene scene = page.scene();
      const auto on_top = std::find_if(scene.boxes.rbegin(), scene.boxes.rend(), [&](const Box& b) {
        return b.color == color && b.rect.top > page.rows[1].top;
      });
      REQUIRE(on_top != scene.boxes.rend());
      const float next_left = on_top == scene.boxes.rbegin() ? 1000 : (on_top - 1)->rect.left;
      CHECK(next_left - on_top->rect.left >= pixel);  // What follows does not cover it.
      CHECK((on_top->rect.left < 503 && on_top->rect.right > 497));
      CHECK(scene.boxes.size() < 5000);
    }
  }
}

TEST_CASE("packed ids read back, however far apart they are") {
  std::vector<model::EventId> ids;
  for (const model::EventId spread : {1U, 255U, 256U, 65'536U, 1U << 24, 0xFFFFFFF0U}) {
    for (model::EventId i = 0; i < 130; ++i) ids.push_back(9 + (i % 3 == 0 ? spread : 0));
  }
  const PackedIds packed(ids);
  std::vector<model::EventId> read(packed.size());
  for (std::size_t i = 0; i < read.size(); ++i) read[i] = packed[i];
  CHECK(read == ids);
}

TEST_CASE("rows out of sight add nothing") {
  const model::Run few = test::sample_run(8);
  const model::Run many = test::sample_run(256);
  CHECK(Page(many).scene().boxes.size() == Page(few).scene().boxes.size());
}

TEST_CASE("when ranks do not fit, the one with the most exposed communication opens") {
  model::Run run = test::sample_run(3);
  test::add_sample(run, 1, "pull", "weft_comm", 1'000'000, 1'100'000);
  const analysis::Analysis analysis(run);
  const Timeline indexed(analysis);
  const auto details = [&](float height) {
    return default_arrangement(Landmarks(indexed), height, Medium::kWindow).details;
  };
  CHECK(details(1000) == std::vector(3, Detail::kStreams));
  CHECK(details(200) == std::vector{Detail::kStrip, Detail::kStrip, Detail::kStreams});
}

TEST_CASE("zooming keeps the time under the pointer, to the nanosecond") {
  Viewport viewport = {kSampleEpochNs, 0, 4e9};
  for (int i = 0; i < 100; ++i) viewport = viewport.zoomed(1.3, 0.25);
  CHECK(viewport.span_ns < 100);
  CHECK(viewport.time_at(0.25) == kSampleEpochNs + 1'000'000'000);
}

TEST_CASE("a share is not rounded to none or all") {
  CHECK(describe_share(0) == "0%");
  CHECK(describe_share(0.2) == "<1%");
  CHECK(describe_share(99.7) == ">99%");
  CHECK(describe_share(100) == "100%");
}

TEST_CASE("ticks are round and share a unit") {
  std::string labels;
  for (const Tick& tick : make_ticks({0, 400'000, 1'700'000}, 4)) labels += tick.label + ",";
  CHECK(labels == "0.5 ms,1.0 ms,1.5 ms,2.0 ms,");
}

TEST_CASE("lines break at spaces, and not inside a figure") {
  CHECK(wrap("it spent 16.1 ms in gelu", 72, Font::kBody, test::six_pixels_a_byte) ==
        std::vector<std::string>{"it spent", "16.1 ms in", "gelu"});
}

TEST_CASE("names lose their signature, then their namespaces, then their middle") {
  CHECK(short_name("void at::(anonymous namespace)::add<float, 4>(int, A<B>)") == "add");
  CHECK(short_name("void at::add<float, 4>(int, A<B>)") == "at::add");
  CHECK(short_name("Memcpy HtoD (Pinned -> Device)") == "Memcpy HtoD (Pinned -> Device)");
  CHECK(fit_name("at::native::reduce", 60, test::six_pixels_a_byte) == "reduce");
  CHECK(fit_name("ééééééééééé", 90, test::six_pixels_a_byte) == "éééé…éé");
  CHECK(fit_name("elementwise", 12, test::six_pixels_a_byte).empty());
}

}  // namespace weft::timeline
