#include <doctest/doctest.h>
#include <nvtx3/nvToolsExt.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <thread>

#include "tests/profiler/capture/captured.h"

namespace weft::test {
namespace {

void in_forked_child(const std::function<void()>& body) {
  if (fork() == 0) {
    body();
    std::exit(0);
  }
  wait(nullptr);
}

TEST_CASE("a capture range keeps, whole, what begins in it on any thread or child") {
  const Capture capture;
  capture.run([] {
    setenv("WEFT_CAPTURE_RANGE", "step", 1);
    nvtxRangePushA("before");
    const nvtxRangeId_t early = nvtxRangeStartA("early");
    nvtxRangePushW(L"step");
    nvtxRangeEnd(early);
    std::thread([] { nvtxMarkA("thread"); }).join();
    const nvtxRangeId_t late = nvtxRangeStartA("late");
    in_forked_child([] {
      nvtxRangePop();  // The parent's range, which only the parent closes.
      nvtxMarkA("child");
    });
    nvtxRangePop();
    in_forked_child([] { nvtxMarkA("between"); });
    nvtxRangeEnd(late);
    nvtxRangePop();

    nvtxDomainHandle_t domain = nvtxDomainCreateA("other");
    nvtxEventAttributes_t attributes{.messageType = NVTX_MESSAGE_TYPE_REGISTERED};
    attributes.message.registered = nvtxDomainRegisterStringA(domain, "step");
    const nvtxRangeId_t again = nvtxDomainRangeStartEx(domain, &attributes);
    nvtxMarkA("again");
    std::thread([&] { nvtxDomainRangeEnd(domain, again); }).join();
    nvtxMarkA("after");
  });
  const model::Run run = capture.read();
  const std::vector<CapturedEvent> steps = events_named(run, "step");
  REQUIRE(steps.size() == 2);
  for (const char* name : {"thread", "child", "again"}) only_event(run, name);
  CHECK(only_event(run, "late").end_ns >= steps[0].end_ns);
  CHECK(run.event_count() == 6);
  CHECK(warning_counts(run) == "");
}

TEST_CASE("a capture range counts only for its own rank") {
  const Capture capture;
  capture.run([] {
    setenv("WEFT_CAPTURE_RANGE", "step", 1);
    setenv("RANK", "0", 1);
    nvtxRangePushA("step");  // Left open for the processes below.
  });
  for (const char* rank : {"0", "1"}) {
    capture.run([rank] {
      setenv("WEFT_CAPTURE_RANGE", "step", 1);
      setenv("RANK", rank, 1);
      nvtxMarkA(rank);
    });
  }
  const model::Run run = capture.read();
  CHECK(events_named(run, "0").size() == 1);
  CHECK(events_named(run, "1").empty());
}

TEST_CASE("a start and a duration keep only what begins between them") {
  const auto now_ns = [] {
    return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
  };
  constexpr std::int64_t kSpanNs = 100'000'000;
  constexpr std::int64_t kClockErrorNs = kSpanNs / 4;
  const std::int64_t start_ns = now_ns() + kSpanNs;
  const Capture capture;
  capture.run([&] {
    setenv("WEFT_CAPTURE_START_NS", std::to_string(start_ns).c_str(), 1);
    setenv("WEFT_CAPTURE_DURATION_NS", std::to_string(kSpanNs).c_str(), 1);
    while (now_ns() < start_ns + 2 * kSpanNs) {
      const std::int64_t offset_ns = now_ns() - start_ns;
      const bool is_after = offset_ns > kSpanNs + kClockErrorNs;
      nvtxRangePushA(is_after ? "after" : "turn");
      usleep(100);
      nvtxRangePop();
    }
  });
  const model::Run run = capture.read();
  CHECK(events_named(run, "after").empty());
  for (const CapturedEvent& turn : events_named(run, "turn")) {
    REQUIRE(turn.start_ns > start_ns - kClockErrorNs);
  }
  CHECK(warning_counts(run) == "");
}

}  // namespace
}  // namespace weft::test
