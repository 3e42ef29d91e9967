#include <doctest/doctest.h>
#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtPayload.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <map>
#include <thread>

#include "tests/profiler/capture/captured.h"
#include "weft/nvtx_payload.h"

namespace weft::test {
namespace {

nvtxEventAttributes_t attributes_named(const char* name) {
  nvtxEventAttributes_t attributes{};
  attributes.version = NVTX_VERSION;
  attributes.size = sizeof(attributes);
  attributes.messageType = NVTX_MESSAGE_TYPE_ASCII;
  attributes.message.ascii = name;
  return attributes;
}

void mark_with_struct(const char* domain, const char* name, const nvtxPayloadData_t& data) {
  nvtxEventAttributes_t attributes = attributes_named(name);
  attributes.category = static_cast<std::uint32_t>(nvtx::Category::kCommunication);
  attributes.payloadType = NVTX_PAYLOAD_TYPE_EXT;
  attributes.payload.ullValue = reinterpret_cast<std::uintptr_t>(&data);
  nvtxDomainMarkEx(nvtxDomainCreateA(domain), &attributes);
}

std::int64_t wall_clock_ns() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

TEST_CASE("ranges that repeat keep their own names, domains and times, in little room") {
  constexpr int kSteps = 100'000;  // They fill several chunks.
  const auto name_at = [](int step) { return "step " + std::to_string(step / 50 % 7); };
  const Capture capture;
  capture.run([&] {
    nvtxDomainHandle_t domain = nvtxDomainCreateA("inner");
    std::array<char, 8> name{};  // One address, whose text changes.
    nvtxEventAttributes_t attributes{.messageType = NVTX_MESSAGE_TYPE_ASCII};
    attributes.message.ascii = name.data();
    for (int step = 0; step < kSteps; ++step) {
      name_at(step).copy(name.data(), name.size());
      nvtxRangePushA(name.data());
      nvtxDomainRangePushEx(domain, &attributes);
      nvtxDomainRangePop(domain);
      if (step == kSteps / 2) usleep(2000);
      nvtxRangePop();
    }
    raise(SIGKILL);
  });
  const model::Run run = capture.read();
  const model::Events& events = run.ranks.at(0).events;
  REQUIRE(events.size() == 2 * kSteps);
  model::ArgsReader args(events.args);
  int wrong = 0;
  for (std::size_t outer = 0; outer < events.size(); outer += 2) {
    const std::size_t inner = outer + 1;
    wrong += run.labels[events.label[outer]].name != name_at(static_cast<int>(outer / 2)) ||
             events.label[inner] != events.label[outer] || !args.at(outer).empty() ||
             args.at(inner) != R"({"domain":"inner"})" ||
             events.start_ns[inner] < events.start_ns[outer] ||
             events.end_ns(inner) > events.end_ns(outer) ||
             (outer > 0 && events.start_ns[outer] < events.end_ns(outer - 2));
  }
  CHECK(wrong == 0);
  CHECK(events.end_ns(kSteps) - events.end_ns(kSteps + 1) >= 2'000'000);
  CHECK(warning_counts(run) == "cut_short=1");
  // In full, a step takes two pushes of 22 bytes, two pops of 8 and two contexts of 16.
  CHECK(file_size(capture.spools().at(0)) < kSteps * 92 / 3);
}

TEST_CASE("ranges nest within their own domain, on the wall clock") {
  const Capture capture;
  const std::int64_t before_ns = wall_clock_ns();
  REQUIRE(capture.run([] {
    nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
    nvtxEventAttributes_t attributes = attributes_named(nullptr);
    attributes.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
    attributes.message.registered = nvtxDomainRegisterStringA(domain, "crossing");
    const int outer_depth = nvtxRangePushA("outer");
    const int inner_depth = nvtxRangePushW(L"inner \u00e9\u20ac\U0001F600");
    nvtxDomainRangePushEx(domain, &attributes);
    nvtxRangePop();
    nvtxRangePop();
    nvtxMarkA("late");
    nvtxDomainRangePop(domain);
    if (outer_depth != 0 || inner_depth != 1) std::exit(1);
  }) == 0);
  const std::int64_t after_ns = wall_clock_ns();

  const model::Run run = capture.read();
  const CapturedEvent outer = only_event(run, "outer");
  const CapturedEvent inner = only_event(run, "inner é€😀");
  const CapturedEvent crossing = only_event(run, "crossing");
  const CapturedEvent late = only_event(run, "late");
  const std::array times = {before_ns,         outer.start_ns,  inner.start_ns,
                            crossing.start_ns, inner.end_ns,    outer.end_ns,
                            late.start_ns,     crossing.end_ns, after_ns};
  for (std::size_t i = 1; i < times.size(); ++i) CHECK_MESSAGE(times[i - 1] <= times[i], i);
  CHECK(outer.start_ns < outer.end_ns);
  CHECK(crossing.args == R"({"domain":"library"})");
  CHECK(late.label.phase == model::Phase::kInstant);
  CHECK(run.event_count() == 4);
  CHECK(warning_counts(run) == "");
}

TEST_CASE("threads keep all their ranges, in order, on tracks with their names") {
  constexpr int kRanges = 10'000;  // Several chunks each.
  const Capture capture;
  REQUIRE(capture.run([] {
    std::vector<std::jthread> threads;
    for (const char* name : {"a", "b", "c"}) {
      threads.emplace_back([name] {
        nvtxNameOsThreadA(static_cast<std::uint32_t>(gettid()), name);
        for (int i = 0; i < kRanges; ++i) {
          nvtxRangePushA("work");
          nvtxRangePop();
        }
      });
    }
  }) == 0);

  const model::Run run = capture.read();
  std::map<std::string, int> in_order;
  std::map<std::string, std::int64_t> last_end_ns;
  for (const CapturedEvent& event : events_named(run, "work")) {
    const std::string& thread = event.track.thread_name;
    if (event.start_ns >= last_end_ns[thread]) ++in_order[thread];
    last_end_ns[thread] = event.end_ns;
  }
  CHECK(in_order == std::map<std::string, int>{{"a", kRanges}, {"b", kRanges}, {"c", kRanges}});
  CHECK(warning_counts(run) == "");
}

TEST_CASE("events keep their domain across chunks, and as domains take turns") {
  constexpr int kMarks = 3000;
  const Capture capture;
  capture.run([] {
    nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
    const nvtxEventAttributes_t attributes = attributes_named("inner");
    for (int i = 0; i < kMarks; ++i) {
      nvtxDomainMarkEx(domain, &attributes);
      if (i % 1000 == 0) nvtxMarkA("plain");
    }
  });
  const model::Run run = capture.read();
  std::map<std::string, int> counts;
  for (const char* name : {"inner", "plain"}) {
    for (const CapturedEvent& event : events_named(run, name)) ++counts[name + event.args];
  }
  CHECK(counts ==
        std::map<std::string, int>{{R"(inner{"domain":"library"})", kMarks}, {"plain", 3}});
}

TEST_CASE("a started range may end on another thread") {
  const Capture capture;
  capture.run([] {
    nvtxMarkA("first");  // Puts the end before the start in the file.
    nvtxRangeId_t range = 0;
    std::thread([&] { range = nvtxRangeStartA("request"); }).join();
    nvtxMarkA("inside");
    nvtxRangeEnd(range);
  });
  const model::Run run = capture.read();
  CHECK(only_event(run, "request").end_ns >= only_event(run, "inside").start_ns);
  CHECK(warning_counts(run) == "");
}

TEST_CASE("payloads become args, and a schema id counts only in its own domain") {
  const Capture capture;
  capture.run([] {
    const nvtx::Payload payload{.communicator = 0xabc,
                                .sequence = 7,
                                .bytes = 4096,
                                .rank = 1,
                                .ranks = 2,
                                .op = {"all_gather"}};
    mark_with_struct("weft", "ours", {nvtx::kSchemaId, sizeof(payload), &payload});
    mark_with_struct("other", "theirs", {nvtx::kSchemaId, 2, "\x01\xfe"});
    nvtxEventAttributes_t attributes = attributes_named("number");
    attributes.payloadType = NVTX_PAYLOAD_TYPE_INT32;
    attributes.payload.iValue = -5;
    attributes.category = 9;
    nvtxNameCategoryA(9, "input");
    nvtxMarkEx(&attributes);
  });
  const model::Run run = capture.read();
  CHECK(only_event(run, "ours").label.category == "weft_comm");
  CHECK(only_event(run, "ours").args ==
        R"({"op":"all_gather","communicator":"0x0000000000000abc","sequence":7,"bytes":4096,)"
        R"("rank":1,"ranks":2})");
  CHECK(only_event(run, "theirs").label.category == "user_annotation");
  CHECK(only_event(run, "theirs").args ==
        R"({"domain":"other","category":2,"payload_schema":16777217,"payload_hex":"01fe"})");
  CHECK(only_event(run, "number").args == R"({"category":"input","payload":-5})");
}

TEST_CASE("PyTorch's operators share a name, and their numbers become args") {
  const Capture capture;
  capture.run([] {
    nvtxMarkA("aten::mm, seq = 3, op_id = 17");
    nvtxMarkA("aten::mm, op_id = 18, sizes = [[2, 2]]");
  });
  const std::vector<CapturedEvent> calls = events_named(capture.read(), "aten::mm");
  REQUIRE(calls.size() == 2);
  CHECK(calls[0].label.category == "cpu_op");
  CHECK(calls[0].args == R"({"Sequence number":3,"Record function id":17})");
  CHECK(calls[1].args == R"({"Record function id":18,"details":"sizes = [[2, 2]]"})");
}

TEST_CASE("a stray pop and an overlong name are counted") {
  const Capture capture;
  capture.run([] {
    nvtxRangePop();
    nvtxMarkA(std::string(100'000, 'x').c_str());
  });
  const model::Run run = capture.read();
  CHECK(events_named(run, std::string(4096, 'x')).size() == 1);
  CHECK(warning_counts(run) == "shortened=1 unmatched_end=1");
}

}  // namespace
}  // namespace weft::test
