// Stores that releases wrote. The figures beside each come from released/decode.py.

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <sstream>

#include "storage/sqlite/query.h"
#include "tests/storage/sqlite/sample.h"
#include "tests/support/files.h"

namespace weft::store {
namespace {

std::uint64_t fnv_digest(std::string_view text) {
  std::uint64_t state = 0xCBF29CE484222325;
  for (const char letter : text)
    state = (state ^ static_cast<unsigned char>(letter)) * 0x100000001B3;
  return state;
}

std::string spelled_value(const Value& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  if (const auto* real = std::get_if<double>(&value)) return fmt::format("{:.9g}", *real);
  const auto* number = std::get_if<std::int64_t>(&value);
  return number != nullptr ? std::to_string(*number) : "null";
}

std::string run_line(const std::filesystem::path& file, const std::string& name) {
  return fmt::format("run {} {} {}", name, find_run(file, name).event_count,
                     fnv_digest(describe_stored(file, name.c_str())));
}

std::string table_line(const std::filesystem::path& file, const std::string& name,
                       const std::string& columns) {
  std::size_t count = 0;
  std::uint64_t sum = 0;
  const auto add = [&](std::span<const Value> row) {
    std::string text;
    for (const Value& value : row) text += "|" + spelled_value(value);
    sum += fnv_digest(text.substr(1));
    ++count;
  };
  query(file, fmt::format("SELECT {} FROM {}", columns, name), {[](const auto& /*names*/) {}, add});
  return fmt::format("table {} {} {} {}", name, count, sum, columns);
}

/// Returns how many lines there were.
int check_lines(const std::filesystem::path& file, const std::string& expected) {
  int count = 0;
  std::istringstream lines(expected);
  for (std::string line; std::getline(lines, line); ++count) {
    std::string kind;
    std::string name;
    std::istringstream(line) >> kind >> name;
    const std::string last_word = line.substr(line.rfind(' ') + 1);
    CHECK(line == (kind == "run" ? run_line(file, name) : table_line(file, name, last_word)));
  }
  return count;
}

}  // namespace

TEST_CASE("a store of an earlier format opens whole, and takes another run") {
  std::string name = "format-1";
  std::size_t run_count = 6;
  SUBCASE("format 1") {}
  SUBCASE("format 2") {
    name = "format-2";
    run_count = 2;
  }
  const auto released = test::source_dir() / "tests/storage/sqlite/released";
  const std::string bytes = test::read_file(released / (name + ".db"));
  const std::string expected = test::read_file(released / (name + ".txt"));
  const test::TempDir folder;
  const auto file = folder.write("db", bytes);
  const std::vector<RunInfo> runs = list_runs(file);
  constexpr int kTables = 13;
  REQUIRE(runs.size() == run_count);
  CHECK(runs[0].note == "Paced, so the link is simulated");
  CHECK(check_lines(file, expected) == std::ssize(runs) + kTables);
  CHECK((test::read_file(file) == bytes));

  const std::string id = std::to_string(save_to(file, load_run(file, "1").value_or(model::Run())));
  CHECK(find_run(file, id).same_as == runs[0].name);
  CHECK((describe_stored(file, id.c_str()) == describe_stored(file, "1")));
  remove_runs(file, std::vector{id});
  check_lines(file, expected);
}

}  // namespace weft::store
