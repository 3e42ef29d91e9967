#include "gui/options.h"

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>
#include <charconv>

#include "profiler/analysis/selection.h"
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

float parse_scale(const std::string& text) {
  float scale = 0;
  const auto result = std::from_chars(text.data(), text.data() + text.size(), scale);
  if (result.ptr == text.data() + text.size() && scale >= 1 && scale <= 4) return scale;
  throw Error(ErrorCode::kInvalidArgument, fmt::format("--scale {}: choose from 1 to 4.", text));
}

bool parse_is_dark(const std::string& text) {
  if (text == "light" || text == "dark") return text == "dark";
  throw Error(ErrorCode::kInvalidArgument, fmt::format("--theme {}: choose light or dark.", text));
}

Tab parse_tab(const std::string& text) {
  for (std::size_t i = 0; i < kTabNames.size(); ++i) {
    if (strcasecmp(text.c_str(), kTabNames[i]) == 0) return static_cast<Tab>(i);
  }
  throw Error(
      ErrorCode::kInvalidArgument,
      fmt::format("--tab {}: choose findings, details, collectives, kernels, plots or differences.",
                  text));
}

void check_pixels(Size size, float scale) {
  if (static_cast<float>(std::max(size.width, size.height)) * scale <= kLongestSide) return;
  throw Error(ErrorCode::kInvalidArgument,
              fmt::format("--size times --scale is over {} pixels: lower one.", kLongestSide));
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
    } else if (word == "--compare") {
      options.compare = value();
    } else if (word == "--window") {
      options.window = analysis::Selection("", value()).offsets();
    } else if (word == "--tab") {
      options.tab = parse_tab(value());
    } else if (word == "--db") {
      options.db = value();
    } else if (word == "--screenshot") {
      options.screenshot = value();
    } else if (word == "--rule") {
      const analysis::Rules more = analysis::parse_rules(value(), word);
      options.rules.insert(options.rules.end(), more.begin(), more.end());
    } else if (word == "--size") {
      options.size = parse_size(value());
    } else if (word == "--scale") {
      options.scale = parse_scale(value());
    } else if (word == "--theme") {
      options.dark = parse_is_dark(value());
    } else if (word == "--state-file") {
      options.state_file = value();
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
  if (!options.compare.empty() && options.source.empty())
    refuse_usage("--compare needs a SOURCE too");
  if (options.window && options.source.empty()) refuse_usage("--window needs a SOURCE too");
  check_pixels(options.size.value_or(Size()), options.scale.value_or(1));
  return options;
}

}  // namespace weft::gui
