#include "profiler/cli/parser.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>

#include "profiler/source/source.h"
#include "weft/error.h"

namespace weft::cli {
namespace {

constexpr const char* kProgramDetails = R"(Examples:
  weft report traces/            why the step is slow, from a folder with a trace per rank
  weft import traces/ --name a   keep them in the store
  weft record -- ./train         capture any program and its children
  weft view a                    open the timeline
  weft demo                      see fused ops hide their communication; needs no GPU

`weft COMMAND --help` says more. Exit codes: 0 done, 1 a check failed, 2 bad usage or input,
3 a failure while running.)";

// CLI11 would wrap the examples in newer releases, so the details are appended to its help here.
void print_help(std::FILE* stream, std::string help, std::string_view details) {
  help.erase(help.find_last_not_of('\n') + 1);
  fmt::print(stream, "{}\n\n{}\n", help, details);
}

// Decimal only: CLI11 reads 010 as eight.
std::int64_t parse_whole_number(const std::string& names, const std::string& text) {
  std::int64_t number = 0;
  const char* end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), end, number);
  if (result.ec != std::errc() || result.ptr != end) {
    throw CLI::ValidationError(fmt::format("{} takes a whole number, not \"{}\"", names, text));
  }
  return number;
}

CLI::Option* bind_option(CLI::App& app, const Option& option) {
  if (const auto* flag = std::get_if<bool*>(&option.target)) {
    return app.add_flag(option.names, **flag, option.help);
  }
  if (const auto* text = std::get_if<std::string*>(&option.target)) {
    return app.add_option(option.names, **text, option.help);
  }
  if (const auto* number = std::get_if<std::int64_t*>(&option.target)) {
    const auto take = [target = *number, names = option.names](const std::string& text) {
      *target = parse_whole_number(names, text);
    };
    return app.add_option_function<std::string>(option.names, take, option.help);
  }
  // A flag is repeated for each value, so that it cannot swallow a positional argument.
  return app
      .add_option(option.names, *std::get<std::vector<std::string>*>(option.target), option.help)
      ->allow_extra_args(!option.names.starts_with('-'));
}

void declare_option(CLI::App& app, const Option& option) {
  CLI::Option* declared = bind_option(app, option)->type_name(option.value_name);
  if (option.required) declared->required();
  if (option.hidden) declared->group("");
}

std::string describe_usage_error(const CLI::App& app, const CLI::ParseError& error) {
  std::string problem = error.what();
  if (problem.ends_with('.')) problem.pop_back();
  if (const auto chosen = app.get_subcommands(); !chosen.empty()) {
    return fmt::format("{}. See `weft {} --help`.", problem, chosen.front()->get_name());
  }
  if (const auto extra = app.remaining(); !extra.empty() && !extra.front().starts_with('-')) {
    problem = fmt::format("\"{}\" is not a command", extra.front());
  }
  return problem + ". See `weft --help`.";
}

const Verb* chosen_verb(const CLI::App& app, const std::vector<Verb>& verbs) {
  for (const Verb& verb : verbs) {
    if (app.got_subcommand(verb.name)) return &verb;
  }
  return nullptr;
}

/// Hands what follows "--" to a verb that takes a command, and returns how many arguments are left.
/// CLI11 must not see them: it would read "[a,b]" as a list.
int split_off_command(const std::vector<Verb>& verbs, int argc, const char* const* argv) {
  const std::vector<std::string_view> words(argv, argv + argc);
  const auto dashes = std::find(words.begin(), words.end(), "--");
  if (dashes == words.end()) return argc;
  const std::size_t verb_at = words[1] == "--db" ? 3 : words[1].starts_with("--db=") ? 2 : 1;
  for (const Verb& verb : verbs) {
    if (verb.command == nullptr || verb_at >= words.size() || words[verb_at] != verb.name) continue;
    verb.command->assign(dashes + 1, words.end());
    return static_cast<int>(dashes - words.begin());
  }
  return argc;
}

}  // namespace

int run_command_line(const std::vector<Verb>& verbs, int argc, const char* const* argv) {
  std::string store;
  const Option store_option{"--db", &store, "FILE", "The store (default: $WEFT_DB, else weft.db)"};
  CLI::App app("weft tells you why a job on many GPUs is slow or stuck, and what to do first.",
               "weft");
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  app.require_subcommand(0, 1);
  app.set_version_flag("--version", "weft " WEFT_VERSION);
  declare_option(app, store_option);
  for (const Verb& verb : verbs) {
    CLI::App* command = app.add_subcommand(verb.name, verb.summary);
    command->group(verb.hidden ? "" : "Commands");
    for (const Option& option : verb.options) declare_option(*command, option);
    declare_option(*command, store_option);
  }

  try {
    app.parse(split_off_command(verbs, argc, argv), argv);
  } catch (const CLI::CallForHelp&) {
    const Verb* verb = chosen_verb(app, verbs);
    print_help(stdout, app.help(), verb != nullptr ? verb->details.c_str() : kProgramDetails);
    return kExitDone;
  } catch (const CLI::CallForVersion& version) {
    fmt::print("{}\n", version.what());
    return kExitDone;
  } catch (const CLI::ParseError& error) {
    const Verb* verb = chosen_verb(app, verbs);
    if (verb != nullptr && verb->is_told_elsewhere && verb->is_told_elsewhere())
      return kExitBadInput;
    const bool lacks_command =
        verb != nullptr && verb->command != nullptr && verb->command->empty();
    throw Error(
        ErrorCode::kInvalidArgument,
        describe_usage_error(app, error) + (lacks_command ? " The command goes after --." : ""));
  }
  if (const Verb* verb = chosen_verb(app, verbs)) return verb->run({source::store_path(store)});
  print_help(stderr, app.help(), kProgramDetails);
  return kExitBadInput;
}

}  // namespace weft::cli
