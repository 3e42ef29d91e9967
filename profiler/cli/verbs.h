#pragma once

#include "profiler/cli/verb.h"

namespace weft::cli {

Verb demo_verb();
Verb bench_verb();
Verb replay_verb();
Verb record_verb();
Verb import_verb();
Verb merge_verb();
Verb list_verb();
Verb remove_verb();
Verb rename_verb();
Verb note_verb();
Verb query_verb();
Verb report_verb();
Verb whatif_verb();
Verb hang_verb();
Verb diff_verb();
Verb classes_verb();
Verb export_verb();
Verb view_verb();
Verb doctor_verb();

/// Adds the verb that describes these, the tables and the warnings.
std::vector<Verb> with_explain(std::vector<Verb> verbs);

/// For a verb that wanted traces and was given the dumps or the log of a hung job.
void print_hang_instead(const std::vector<std::string>& paths, bool as_json);

/// Adds the hidden verb that the shells ask for completions of these.
std::vector<Verb> with_completion(std::vector<Verb> verbs);

}  // namespace weft::cli
