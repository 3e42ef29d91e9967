#include "gui/options.h"

#include <fmt/format.h>
#include <strings.h>

#include <CLI/CLI.hpp>
#include <charconv>

#include "profiler/analysis/selection.h"
#include "weft/error.h"

namespace weft::gui {
namespace {

void require(bool holds, const std::string& problem) {
  if (!holds) throw Error(ErrorCode::kInvalidArgument, problem);
}

template <typename Number>
bool read_between(std::string_view text, Number least, Number most, Number& number) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() && number >= least &&
         number <= most;
}

void read_values(Options& options) {
  const source::ViewerArguments& words = options.words;
  options.window = analysis::Selection{.window = words.window}.offsets();
  for (std::size_t i = 0; i < kTabNames.size(); ++i) {
    if (strcasecmp(words.tab.c_str(), kTabNames[i]) == 0) options.tab = static_cast<Tab>(i);
  }
  require(words.tab.empty() || options.tab,
          "--tab " + words.tab +
              ": choose findings, details, path, what-if, collectives, kernels, plots, differences "
              "or hang.");
  if (const std::size_t x = words.size.find('x'); !words.size.empty()) {
    Size& size = options.size.emplace();
    require(
        read_between(words.size.substr(0, x), kSmallestSize.width, kLongestSide, size.width) &&
            x != std::string::npos &&
            read_between(words.size.substr(x + 1), kSmallestSize.height, kLongestSide, size.height),
        fmt::format("--size {0}: write WxH, from {1}x{2} to {3}x{3}.", words.size,
                    kSmallestSize.width, kSmallestSize.height, kLongestSide));
  }
  require(words.scale.empty() || read_between(words.scale, 1.0F, 4.0F, options.scale.emplace()),
          "--scale " + words.scale + ": choose from 1 to 4.");
  const Size pixels = options.size.value_or(Size()).times(options.scale.value_or(1));
  require(std::max(pixels.width, pixels.height) <= kLongestSide,
          fmt::format("--size times --scale is over {} pixels: lower one.", kLongestSide));
  require(words.theme.empty() || words.theme == "light" || words.theme == "dark",
          "--theme " + words.theme + ": choose light or dark.");
  require(words.screenshot.empty() || words.screenshot.ends_with(".png"),
          "--screenshot " + words.screenshot + ": end the name in .png.");
  require(words.finding.empty() ||
              read_between<std::size_t>(words.finding, 1, SIZE_MAX, options.finding.emplace()),
          "--finding " + words.finding + ": give its number, from 1.");
  require(words.highlight.empty() || words.highlight == "path" ||
              (words.highlight == "why" && options.finding),
          "--highlight " + words.highlight + ": choose path, or why with a --finding.");
  require(words.port.empty() || read_between(words.port, 0, 65535, options.port),
          "--port " + words.port + ": choose from 1 to 65535, or 0 for any free port.");
  require(!words.serves() || !words.is_headless(),
          "--screenshot and --frame-stats cannot be served. Leave out one or the other.");
  if (!words.what_if.empty()) options.what_if = analysis::parse_scale(words.what_if);
  require(words.what_if.empty() || words.compare.empty(), "give --what-if or --compare, not both.");
  require(!words.source.empty() || words.finding.empty(), "--finding needs a SOURCE too.");
  require(!words.source.empty() || words.what_if.empty(), "--what-if needs a SOURCE too.");
  require(!words.source.empty() || words.compare.empty(), "--compare needs a SOURCE too.");
  require(!words.source.empty() || words.window.empty(), "--window needs a SOURCE too.");
}

}  // namespace

std::optional<Options> parse_options(int argc, const char* const* argv) {
  Options options;
  std::vector<std::string> rules;
  CLI::App parser("What `weft view` starts.", std::filesystem::path(argv[0]).filename());
  parser.add_option("SOURCE", options.words.source, "A stored run, or a trace file or folder");
  for (const source::ViewerFlag& flag : source::kViewerFlags) {
    parser.add_option(flag.name, options.words.*flag.value, flag.help)
        ->type_name(flag.value_name)
        ->take_last();
  }
  for (const source::ViewerSwitch& flag : source::kViewerSwitches) {
    parser.add_flag(flag.name, options.words.*flag.value, flag.help);
  }
  parser.add_option("--db", options.db, "The store")->take_last();
  parser.add_option("--state-file", options.state_file, "Keep the window's state here, as JSON")
      ->take_last();
  parser.add_option("--rule", rules, "'CLASS PATTERN', as in a rules file")
      ->allow_extra_args(false);
  try {
    parser.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    fmt::print("{}", parser.help());
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    require(false, fmt::format("{}. See `{} --help`.", error.what(), parser.get_name()));
  }
  for (const std::string& rule : rules) {
    std::ranges::copy(analysis::parse_rules(rule, "--rule"), std::back_inserter(options.rules));
  }
  read_values(options);
  return options;
}

}  // namespace weft::gui
