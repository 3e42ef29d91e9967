#include "gui/options.h"

#include <fmt/core.h>

#include <charconv>

#include "weft/error.h"

namespace weft::gui {
namespace {

constexpr int kLongestSide = 8192;

[[noreturn]] void refuse_usage(const std::string& problem) {
  throw Error(ErrorCode::kInvalidArgument, fmt::format("{}. Usage: {}", problem, kUsage));
}

bool read_side(std::string_view text, int least, int& side) {
  const auto result = std::from_chars(text.data(), text.data() + text.size(), side);
  return result.ec == std::errc() && result.ptr == text.data() + text.size() && side >= least &&
         side <= kLongestSide;
}

Size parse_size(std::string_view text) {
  Size size;
  const std::size_t x = text.find('x');
  if (x != std::string_view::npos &&
      read_side(text.substr(0, x), kSmallestSize.width, size.width) &&
      read_side(text.substr(x + 1), kSmallestSize.height, size.height)) {
    return size;
  }
  throw Error(ErrorCode::kInvalidArgument,
              fmt::format("--size {0}: write WxH, from {1}x{2} to {3}x{3}.", text,
                          kSmallestSize.width, kSmallestSize.height, kLongestSide));
}

}  // namespace

Options parse_options(const std::vector<std::string>& words) {
  Options options;
  bool only_source_is_left = false;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    const auto value = [&] {
      if (++i == words.size()) refuse_usage(word + " needs a value");
      return words[i];
    };
    if (only_source_is_left || !word.starts_with('-')) {
      if (!options.source.empty()) refuse_usage(word + " is a second SOURCE");
      options.source = word;
    } else if (word == "--") {
      only_source_is_left = true;
    } else if (word == "--db") {
      options.db = value();
    } else if (word == "--screenshot") {
      options.screenshot = value();
    } else if (word == "--rule") {
      const analysis::Rules more = analysis::parse_rules(value(), word);
      options.rules.insert(options.rules.end(), more.begin(), more.end());
    } else if (word == "--size") {
      options.size = parse_size(value());
    } else if (word == "--frame-stats") {
      options.frame_stats = true;
    } else if (word == "--help" || word == "-h") {
      options.help = true;
    } else {
      refuse_usage(word + " is not an option");
    }
  }
  if (!options.screenshot.empty() && !options.screenshot.ends_with(".png")) {
    throw Error(ErrorCode::kInvalidArgument,
                fmt::format("--screenshot {}: end the name in .png.", options.screenshot));
  }
  return options;
}

}  // namespace weft::gui
