#include "profiler/analysis/words.h"

#include <fmt/format.h>

#include <algorithm>

#include "storage/model/text.h"

namespace weft::analysis {
namespace {

constexpr std::size_t kRankRangesNamed = 4;
constexpr std::size_t kBriefNameBytes = 48;

std::string offset_text(std::int64_t ns) {
  if (ns == 0) return "0";
  const std::int64_t size = std::abs(ns);
  const bool in_ms = size >= 1'000'000;
  const std::int64_t unit_ns = in_ms ? 1'000'000 : 1'000;
  std::string text =
      fmt::format("{}{}.{:0{}}", ns < 0 ? "-" : "", size / unit_ns, size % unit_ns, in_ms ? 6 : 3);
  text.erase(text.find_last_not_of('0') + 1);
  if (text.back() == '.') text.pop_back();
  return text + (in_ms ? "ms" : "us");
}

}  // namespace

std::string rank_text(const model::Run& run, std::uint32_t rank_index) {
  const std::optional<int> number = run.ranks[rank_index].number;
  return number ? std::to_string(*number) : "?";
}

std::string ranges_text(const std::vector<int>& numbers, std::size_t most_ranges) {
  const auto word = [&](std::size_t at) {
    return numbers[at] < 0 ? "?" : std::to_string(numbers[at]);
  };
  std::string text;
  std::size_t first = 0;
  for (std::size_t ranges = 0; first < numbers.size() && ranges < most_ranges; ++ranges) {
    std::size_t last = first;
    while (last + 1 < numbers.size() && numbers[last + 1] - 1L == numbers[last]) ++last;
    text += (first == 0 ? "" : ", ") + word(first) + (last > first ? '-' + word(last) : "");
    first = last + 1;
  }
  return first == numbers.size() ? text
                                 : fmt::format("{} and {} more", text, numbers.size() - first);
}

std::string ranks_text(const model::Run& run, const std::vector<std::uint32_t>& rank_indices) {
  const std::size_t count = rank_indices.size();
  if (count == 1) return "rank " + rank_text(run, rank_indices[0]);
  if (count > 2 && count == run.ranks.size()) {
    return fmt::format("all {} ranks", model::format_count(std::ssize(rank_indices)));
  }
  std::vector<int> numbers;
  numbers.reserve(count);
  // An unknown number must not be the one before 0.
  for (const std::uint32_t index : rank_indices)
    numbers.push_back(run.ranks[index].number.value_or(-2));
  return "ranks " + ranges_text(numbers, kRankRangesNamed);
}

std::string brief_name(std::string_view name) {
  if (name.starts_with("void ")) name.remove_prefix(5);
  constexpr std::string_view kAutograd = "autograd::engine::evaluate_function: ";
  if (name.starts_with(kAutograd)) name.remove_prefix(kAutograd.size());
  for (const std::string_view anonymous : {"(anonymous namespace)::", "<unnamed>::"}) {
    const std::size_t at = name.find(anonymous);
    if (at != std::string_view::npos && at <= name.find('<'))
      name.remove_prefix(at + anonymous.size());
  }
  // A parenthesis after a blank is prose, and one before a digit a line number.
  const std::size_t cut = name.find_first_of("<(");
  if (cut != std::string_view::npos && cut > 0 && name[cut - 1] != ' ' &&
      !name.substr(0, cut).ends_with(".py") && !name.starts_with("enumerate(")) {
    name = name.substr(0, cut);
  }
  std::string text = model::printable(name);
  if (text.size() <= kBriefNameBytes) return text;
  std::size_t end = kBriefNameBytes - 4;
  while (end > 0 && (static_cast<unsigned char>(text[end]) & 0xC0U) == 0x80) --end;
  return text.substr(0, end) + "[..]";
}

std::string window_text(Interval offsets) {
  std::int64_t step_ns = 1;
  while (step_ns <= offsets.length_ns() / 200) step_ns *= 10;
  const auto round_down = [&](std::int64_t ns) { return ns - (ns % step_ns + step_ns) % step_ns; };
  return offset_text(round_down(offsets.start_ns)) + ':' +
         offset_text(round_down(offsets.end_ns + step_ns - 1));
}

std::string percent_text(double part, double whole) {
  const double percent = whole > 0 ? 100 * part / whole : 0;
  return fmt::format("{:.{}f}%", percent, percent < 9.95 && percent != 0 ? 1 : 0);
}

}  // namespace weft::analysis
