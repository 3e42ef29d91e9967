#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <memory>
#include <sstream>

#include "profiler/cli/verbs.h"
#include "profiler/source/source.h"
#include "weft/error.h"

// The shells' scripts know no verb or flag. They ask this verb, which reads what the parser reads.
namespace weft::cli {
namespace {

struct Completion {
  bool takes_paths = false;
  std::vector<std::string> words;
};

/// The first word of each item: "-n,--iters", or "shm (the default), mpi or tcp".
std::vector<std::string> listed_words(std::string list) {
  if (const std::size_t last = list.rfind(" or "); last != std::string::npos) {
    list.replace(last, 4, ",");
  }
  std::vector<std::string> words;
  std::istringstream items(list);
  for (std::string item; std::getline(items, item, ',');) {
    std::string word;
    if (std::istringstream(item) >> word && word != "...") words.push_back(word);
  }
  return words;
}

const Option* option_named(const Verb& verb, const std::string& flag) {
  for (const Option& option : verb.options) {
    const std::vector<std::string> names = listed_words(option.names);
    if (std::find(names.begin(), names.end(), flag) != names.end()) return &option;
  }
  return nullptr;
}

const Option* positional_at(const Verb& verb, int index) {
  for (const Option& option : verb.options) {
    if (option.names.starts_with('-')) continue;
    if (index-- == 0 || std::holds_alternative<std::vector<std::string>*>(option.target)) {
      return &option;
    }
  }
  return nullptr;
}

Completion flags_of(const Verb& verb) {
  Completion flags{.words = {"--help", "--db"}};
  for (const Option& option : verb.options) {
    if (option.hidden || !option.names.starts_with('-')) continue;
    for (const std::string& name : listed_words(option.names)) flags.words.push_back(name);
  }
  return flags;
}

Completion values_of(const Option& option, const std::string& store) {
  const std::string& kind = option.names.starts_with('-') ? option.value_name : option.names;
  const bool is_source = kind == "SOURCE" || kind == "BEFORE" || kind == "AFTER";
  Completion values{is_source || kind == "PATH" || kind == "FILE" || kind == "FOLDER"};
  if (is_source || option.names == "RUN") {
    try {
      for (const source::RunInfo& run : source::list(source::store_path(store))) {
        values.words.push_back(run.name);
      }
    } catch (const Error&) {
      // The verb itself will say what is wrong with the store.
    }
  } else if (kind == kScaleValue) {
    values.words = {"communication=", "compute=", "host=", "data_loading="};
  } else if (std::islower(static_cast<unsigned char>(option.help[0])) != 0) {
    // A help that starts in lower case is no sentence, but a list of the choices.
    values.words = listed_words(option.help);
  }
  return values;
}

/// All that may follow the words of `line`.
Completion completion_after(const std::vector<Verb>& verbs, const std::vector<std::string>& line,
                            bool wants_flag) {
  const Verb* verb = nullptr;
  std::string store;
  int positionals = 0;
  for (auto word = line.begin(); word != line.end(); ++word) {
    if (*word == "--") return {.takes_paths = true};
    if (*word == "--db") {
      if (++word == line.end()) return {.takes_paths = true};
      store = *word;
    } else if (word->starts_with("--db=")) {
      store = word->substr(word->find('=') + 1);
    } else if (verb == nullptr) {
      const auto named = std::ranges::find(verbs, *word, &Verb::name);
      if (named == verbs.end()) return {};
      verb = &*named;
    } else if (!word->starts_with('-')) {
      ++positionals;
    } else if (const Option* option = option_named(*verb, *word)) {
      const bool takes_value = !std::holds_alternative<bool*>(option->target);
      if (takes_value && ++word == line.end()) return values_of(*option, store);
    }
  }
  if (verb == nullptr) {
    if (wants_flag) return {.words = {"--help", "--db", "--version"}};
    Completion names;
    for (const Verb& each : verbs) names.words.push_back(each.name);
    return names;
  }
  const Option* positional = wants_flag ? nullptr : positional_at(*verb, positionals);
  return positional != nullptr ? values_of(*positional, store) : flags_of(*verb);
}

int run_complete(const std::vector<Verb>& verbs, std::vector<std::string> line) {
  if (line.empty()) line.emplace_back();
  const std::string begun = line.back();
  line.pop_back();
  const Completion completion = completion_after(verbs, line, begun.starts_with('-'));
  fmt::print("{}\n", completion.takes_paths ? "paths" : "words");
  for (const std::string& word : completion.words) {
    if (word.starts_with(begun)) fmt::print("{}\n", word);
  }
  return kExitDone;
}

}  // namespace

std::vector<Verb> with_completion(std::vector<Verb> verbs) {
  const auto line = std::make_shared<std::vector<std::string>>();
  Verb complete{
      .name = "complete",
      .summary = "List what may finish the last word after --",
      .details = "For the shells' completion. The first line is \"paths\" if files fit too.",
      .run = [verbs, line](const Context& /*context*/) { return run_complete(verbs, *line); },
      .hidden = true,
      .command = line.get()};
  verbs.push_back(std::move(complete));
  return verbs;
}

}  // namespace weft::cli
