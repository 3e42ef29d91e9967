#include <doctest/doctest.h>

#include <random>

#include "tests/fuzz/targets.h"

namespace weft::fuzz {
namespace {

/// Changes, removes or repeats a few short stretches.
std::string mutated(std::string text, std::mt19937& random) {
  for (std::size_t left = random() % 4; left > 0 && !text.empty(); --left) {
    const std::size_t at = random() % text.size();
    const std::size_t bytes = 1 + random() % 8;
    const std::size_t kind = random() % 5;
    if (kind == 0) {
      text.erase(at, bytes);
    } else if (kind == 1) {
      text.insert(at, text.substr(random() % text.size(), bytes));
    } else {
      text[at] = kind == 2 ? text[random() % text.size()] : static_cast<char>(random());
    }
  }
  return text;
}

void check_mutations(const Target& target) {
  std::mt19937 random(7);  // NOLINT(cert-msc32-c,cert-msc51-cpp): failures must repeat.
  for (std::size_t round = 0; round < 3000; ++round) {
    const std::string input = mutated(target.seeds[round % target.seeds.size()], random);
    CAPTURE(input);
    REQUIRE_NOTHROW(target.check(input));
  }
}

}  // namespace

TEST_CASE("the JSON reader holds its properties on mutated traces") {
  check_mutations(json_target());
}

TEST_CASE("the spool reader holds its properties on mutated spools") {
  check_mutations(spool_target());
}

TEST_CASE("the served viewer's parsers hold their properties on mutated requests") {
  check_mutations(requests_target());
}

TEST_CASE("the dump reader and the diagnosis hold their properties on mutated dumps") {
  check_mutations(dump_target());
}

TEST_CASE("the log reader and the diagnosis hold their properties on mutated logs") {
  check_mutations(log_target());
}

TEST_CASE("column blocks hold their properties on mutated frames") {
  check_mutations(blocks_target());
}

}  // namespace weft::fuzz
