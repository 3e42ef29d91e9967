#include <fmt/format.h>

#include <array>
#include <random>
#include <string>
#include <vector>

#include "profiler/import/input_error.h"
#include "tests/profiler/import/kineto_text.h"
#include "tests/profiler/import/trace_text.h"

namespace weft::test {
namespace {

/// An event as a writer spoiled it, and as it was meant; nothing if it is beyond repair.
struct Spoiled {
  std::string text;
  std::string meant;
};

Spoiled with_raw_name(std::string_view raw, std::string_view escaped) {
  constexpr std::string_view kEvent =
      R"({{"ph":"X","name":"{0}","pid":1,"ts":2,"dur":3,"args":{{"a":"b","c":"{0}"}}}})";
  return {fmt::format(kEvent, raw), fmt::format(kEvent, escaped)};
}

Spoiled with_args(std::string_view raw, std::string_view meant) {
  constexpr std::string_view kEvent = R"({{"ph":"X","ts":2,"dur":3,"args":{}}})";
  return {fmt::format(kEvent, raw), fmt::format(kEvent, meant)};
}

std::vector<Spoiled> spoiled_events() {
  return {
      with_raw_name(R"(say "hi")", R"(say \"hi\")"),
      with_raw_name(R"(5" disk)", R"(5\" disk)"),
      with_raw_name(R"(x"}y)", R"(x\"}y)"),
      with_raw_name(R"x({"name": "b", "ts": "d"}(1))x", R"x({\"name\": \"b\", \"ts\": \"d\"}(1))x"),
      with_raw_name(R"([{"a": "b"}, {"c": "d"}])", R"([{\"a\": \"b\"}, {\"c\": \"d\"}])"),
      with_raw_name(R"(C:\users\name)", R"(C:\\users\\name)"),
      with_raw_name(R"(C:\temp\)", R"(C:\\temp\\)"),
      with_raw_name(std::string_view("a\n\0b", 4), R"(a\u000a\u0000b)"),
      with_raw_name("\xFF\xC3", "\uFFFD\uFFFD"),
      with_raw_name(R"(\udc80\ud83d\ude00)", R"(\ufffd\ud83d\ude00)"),
      with_args(R"({"a": ,"b":})", R"({"a":null,"b":null})"),
      with_args(R"({"a","b":1})", R"({"a":null,"b":1})"),
      with_args(R"({"a":NaN,"b":[-Infinity]})", R"({"a":null,"b":[null]})"),
      with_args(R"({"a":0x7f,"b":[1,],})", R"({"a":"0x7f","b":[1]})"),
      with_args(R"({"a"b":1})", R"({"a\"b":1})"),
      {R"({"ph":"X","ts":2,"dur":3)", R"({"ph":"X","ts":2,"dur":3})"},
      {R"({"ph":"X","name":"lo)", ""},
      {R"({"ph":"X","ts":1,"args":{"a":[1}]})", ""},
      {R"({"ph":"X","ts":[1]})", ""},
      {std::string(300, '\0'), ""},
      {"[rank0] a line of the log", ""}};
}

std::string sound_event(std::size_t index) {
  return fmt::format(R"({{"ph":"X","name":"k","ts":{},"dur":1,"args":{{"i":{}}}}})", index, index);
}

}  // namespace

TEST_CASE("damage costs at most its event, wherever it lies in the file and in a piece") {
  const std::vector<Spoiled> kinds = spoiled_events();
  std::mt19937 random(5);  // NOLINT(cert-msc32-c,cert-msc51-cpp): failures must repeat.
  for (std::size_t round = 0; round < 30 * kinds.size(); ++round) {
    const Spoiled& kind = kinds[round % kinds.size()];
    const std::size_t events = 2 + random() % 80;
    const std::size_t first =
        std::array{std::size_t{0}, events - 1, random() % events}.at(random() % 3);
    const std::size_t period = 2 + random() % 40;
    const std::string_view comma = std::array{",", ",\n", " ,\r\n  "}.at(random() % 3);
    std::string text = R"({"traceEvents":[)";
    std::string meant = "[";
    std::size_t first_offset = 0;
    std::size_t count = 0;
    for (std::size_t i = 0; i < events; ++i) {
      const bool is_spoiled = i >= first && (i - first) % period == 0;
      if (i > 0) text += comma;
      if (is_spoiled && count++ == 0) first_offset = text.size();
      text += is_spoiled ? kind.text : sound_event(i);
      meant += (is_spoiled ? kind.meant : sound_event(i)) + ",";
    }
    text += "\n],\n\"distributedInfo\":{\"rank\":3}}";
    const std::size_t piece_bytes = 1 + random() % (round % 2 == 0 ? 200 : 8000);
    CAPTURE(kind.text);
    CAPTURE(round);
    const model::Run run = read_text(text, {.threads = 2, .piece_bytes = piece_bytes});
    CHECK(event_lines(run) == event_lines(read_text(meant + "]")));
    CHECK(run.ranks.at(0).number == 3);
    CHECK(warning_counts(run) ==
          fmt::format("{}_event x{}", kind.meant.empty() ? "damaged" : "repaired", count));
    CHECK(holds_text(run.warnings.at(0).message, fmt::format("byte {} ", first_offset)));
  }
}

TEST_CASE("a random byte changed in one event leaves all others as they were") {
  std::mt19937 random(6);  // NOLINT(cert-msc32-c,cert-msc51-cpp): failures must repeat.
  const std::string before = fmt::format("[{},\n{},\n", sound_event(1), sound_event(2));
  const std::string after = fmt::format(",\n{},\n{}]", sound_event(4), sound_event(5));
  const auto expected = event_lines(read_text(before + after));
  constexpr std::string_view kBytes = "\"\\{}[],: \n\xFFx0";
  for (int round = 0; round < 2000; ++round) {
    std::string event = sound_event(3);
    const std::size_t at = random() % event.size();
    const std::size_t removed = random() % 2;
    event.replace(at, removed, random() % 2, kBytes[random() % kBytes.size()]);
    CAPTURE(event);
    auto lines =
        event_lines(read_text(fmt::format("{}{}{}", before, event, after), {.piece_bytes = 64}));
    if (lines.size() == 5) lines.erase(lines.begin() + 2);
    CHECK(lines == expected);
  }
}

TEST_CASE("damage in the header costs no event") {
  const model::Run run = read_text(R"({"traceName":"C:\logs\","user":{{1}},"host_name":"a"b",
      "traceEvents":[{"ph":"i","ts":1}],"note":,"distributedInfo":{"backend": ,"rank":2}})");
  CHECK(warning_counts(run) == "repaired_header x4, damaged_header x1");
  CHECK(run.event_count() == 1);
  CHECK(run.ranks.at(0).number == 2);
  CHECK(run.ranks[0].attributes.at("host") == "a\"b");
}

TEST_CASE("nesting, strings and events past their limits are refused") {
  const auto refusal = [](const std::string& args) {
    return refusal_of([&] { return read_text(R"([{"ph":"i","ts":1,"args":)" + args + "}]"); });
  };
  const auto nested = [](int depth) { return std::string(depth, '[') + std::string(depth, ']'); };
  CHECK(refusal(nested(readers::kMaxJsonDepth - 1)) == "accepted");
  CHECK(holds_text(refusal(nested(readers::kMaxJsonDepth)), "byte 1 nests over 128 deep"));
  CHECK(holds_text(refusal('"' + std::string(readers::kMaxJsonStringBytes, 'a') + '"'),
                   "string over 16 MiB"));
  CHECK(holds_text(refusal(std::string(readers::kMaxJsonValueBytes + (2 << 20), ' ')),
                   "over 64 MiB"));
}

}  // namespace weft::test
