#include <simdjson.h>

#include "profiler/import/input_error.h"
#include "profiler/import/json/repair.h"
#include "tests/fuzz/targets.h"
#include "tests/profiler/import/kineto_text.h"

namespace weft::fuzz {
namespace {

std::vector<std::string> outcome_of(std::string_view text, std::size_t piece_bytes) {
  try {
    const model::Run run = test::read_text(text, {.piece_bytes = piece_bytes});
    std::vector<std::string> lines;
    for (std::size_t rank = 0; rank < run.ranks.size(); ++rank) {
      for (std::string& line : test::event_lines(run, rank)) lines.push_back(std::move(line));
      for (const std::int64_t duration_ns : run.ranks[rank].events.duration_ns) {
        require(duration_ns >= 0, "no duration is negative");
      }
    }
    for (const model::Label& label : run.labels) {
      require(simdjson::validate_utf8(label.name), "names are UTF-8");
    }
    for (const model::Warning& warning : run.warnings) {
      lines.push_back(fmt::format("{} {}", warning.count, warning.message));
    }
    return lines;
  } catch (const readers::BadFile&) {
    return {"refused"};
  }
}

void check_repair(std::string_view input) {
  readers::PartialText text(input, true);
  std::optional<readers::RepairedValue> value;
  try {
    value = readers::repair_value(text, 0, readers::ValueRole::kEvent, 0);
  } catch (const readers::BadFile&) {
    return;
  }
  simdjson::dom::parser parser;
  simdjson::dom::element element;
  if (value) {
    // simdjson refuses numbers past 64 bits, which JSON allows.
    const auto error = parser.parse(value->json).error();
    require(error == simdjson::SUCCESS || error == simdjson::NUMBER_ERROR, "a repair is JSON");
  }
  if (parser.parse(std::string(input)).get(element) != simdjson::SUCCESS || !element.is_object())
    return;
  const std::string meaning = simdjson::minify(element);
  require(value && value->damage == nullptr &&
              simdjson::minify(parser.parse(value->json).value()) == meaning,
          "valid JSON is left as it is");
}

void check_json(std::string_view input) {
  check_repair(input);
  require(outcome_of(input, input.size() + 1) == outcome_of(input, 16 + input.size() % 97),
          "the result does not depend on where pieces are cut");
}

}  // namespace

Target json_target() {
  const std::string event =
      R"({"ph":"X","cat":"kernel","name":"k\u00e9\"","pid":0,"tid":"7","ts":1.5,"dur":2,)"
      R"("args":{"device":0,"stream":7,"correlation":4,"grid":[1,[true,null],{"name":"x"}]}})";
  const std::string others =
      R"({"ph":"B","ts":1,"args":{"a":1}},{"ph":"E","ts":3,"args":{"b":2}},{"ph":"b","id":1,"ts":0},)"
      R"({"ph":"M","name":"thread_name","args":{"name":"t"}},{"ph":"s","id":"0x1","ts":17e14})";
  const std::string damaged =
      R"({"ph":"X","name":"{"a": "b"}C:\x\","ts":1,"args":{"a": ,"b":NaN}})";
  return {check_json,
          {event, damaged, fmt::format("[{0},\n{1},\n{0}]", event, others),
           fmt::format(R"({{"distributedInfo":{{"rank":1}},"traceEvents":[{0},{1},{0}],)"
                       R"("baseTimeNanoseconds":1700000000000000000}})",
                       event, damaged)}};
}

}  // namespace weft::fuzz
