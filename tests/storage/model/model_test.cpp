#include <doctest/doctest.h>

#include <limits>
#include <utility>

#include "storage/model/json_writer.h"
#include "storage/model/run.h"
#include "storage/model/text.h"
#include "weft/error.h"

namespace weft::model {
namespace {

std::string args_of(std::size_t event) {
  if (event % 7 == 0) return "";
  return R"({"n":)" + std::to_string(event) + R"(,"s":")" + std::string(event % 500, 'x') + "\"}";
}

}  // namespace

TEST_CASE("labels differ by name, category or phase, and keep their ids when the table moves") {
  LabelTable labels;
  CHECK(labels.intern("ab", "c") == 0);
  CHECK(labels.intern("a", "bc") == 1);
  CHECK(labels.intern("ab", "c", Phase::kInstant) == 2);
  for (int i = 0; i < 1000; ++i) labels.intern(std::to_string(i), "");
  LabelTable moved = std::move(labels);
  CHECK(moved.intern("a", "bc") == 1);
  CHECK(moved.size() == 1003);
  CHECK(moved[1002].name == "999");
}

TEST_CASE("args read back in any order, from sealed blocks and from the open one") {
  constexpr std::size_t kEvents = 3000;
  ArgsColumn column;
  for (std::size_t i = 0; i < kEvents; ++i) column.append(args_of(i));
  REQUIRE(column.blocks().size() >= 2);
  for (int pass = 0; pass < 2; ++pass, column.seal()) {
    CHECK(column.size() == kEvents);
    ArgsReader reader(column);
    for (std::size_t i = 0; i < kEvents; ++i) REQUIRE(reader.at(i) == args_of(i));
    for (std::size_t i = kEvents; i-- > 0;) REQUIRE(reader.at(i) == args_of(i));
  }
}

TEST_CASE("a damaged or miscounted block of args is an error") {
  ArgsColumn sound;
  sound.append(R"({"bytes":1024})");
  sound.seal();
  ArgsColumn::Block block = sound.blocks().at(0);
  SUBCASE("a changed byte") { block.compressed.at(block.compressed.size() - 6) ^= 1; }
  SUBCASE("cut off") { block.compressed.pop_back(); }
  SUBCASE("no zstd") { block.compressed = "text"; }
  SUBCASE("a wrong count") { block.count = 2; }
  ArgsColumn damaged;
  damaged.append_block(block);
  CHECK_THROWS_AS(ArgsReader(damaged).at(0), Error);
}

TEST_CASE("warnings of one code add up and keep the first message") {
  Run run;
  run.warn({"a", 1, "first"});
  run.warn({"b", 1, "other"});
  run.warn({"a", 4, "second"});
  REQUIRE(run.warnings.size() == 2);
  CHECK(run.warnings[0].count == 5);
  CHECK(run.warnings[0].message == "first");
}

TEST_CASE("text becomes valid UTF-8, and printable text cannot steer a terminal") {
  CHECK(valid_utf8("é€😀\n") == "é€😀\n");
  CHECK(valid_utf8("a\xff") == "a\uFFFD");
  CHECK(valid_utf8("\xe2\x82") == "\uFFFD\uFFFD");            // Cut off.
  CHECK(valid_utf8("\xe0\x80\xaf") == "\uFFFD\uFFFD\uFFFD");  // Overlong.
  CHECK(valid_utf8("\xed\xa0\x80") == "\uFFFD\uFFFD\uFFFD");  // A surrogate.
  CHECK(printable("\033[2J\né\u009b\u2028") == R"(\x1b[2J\x0aé\x9b\u2028)");
}

TEST_CASE("numbers change unit where rounding would add a digit") {
  CHECK(format_duration(999) == "999 ns");
  CHECK(format_duration(1000) == "1.00 us");
  CHECK(format_duration(9996) == "10.0 us");
  CHECK(format_duration(999'600) == "1.00 ms");
  CHECK(format_duration(-2'140'000) == "-2.14 ms");
  CHECK(format_duration(3'600'000'000'000) == "3600 s");
  CHECK(format_bytes(1023) == "1023 B");
  CHECK(format_bytes(3 << 19) == "1.5 MiB");
  CHECK(format_count(-123) == "-123");
  CHECK(format_count(-1'234'567) == "-1,234,567");
}

TEST_CASE("the JSON writer places commas, escapes text and writes null for the unknown") {
  JsonWriter json;
  json.begin_object().field("a\"", "\\\n\xff").key("list").begin_array().value(true);
  const std::string start = json.take();
  json.value(std::numeric_limits<double>::infinity()).value(std::optional<int>()).value(0.5);
  json.value(std::numeric_limits<std::int64_t>::max()).begin_object().end_object();
  CHECK(start + json.end_array().end_object().text() ==
        "{\"a\\\"\":\"\\\\\\u000a\uFFFD\",\"list\":[true,null,null,0.5,9223372036854775807,{}]}");
}

}  // namespace weft::model
