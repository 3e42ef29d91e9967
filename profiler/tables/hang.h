#pragma once

#include "profiler/analysis/hang/diagnosis.h"
#include "profiler/tables/table.h"

/// The result of `weft hang`. The diagnosis must outlive its tables.
namespace weft::tables {

/// One printable sentence: "Rank 3 stopped the job."
std::string hang_headline(const hang::Diagnosis& diagnosis);

Table hang_faults_table(const hang::Diagnosis& diagnosis);
Table hang_waits_table(const hang::Diagnosis& diagnosis);
Table hang_ranks_table(const hang::Diagnosis& diagnosis);

/// What `weft hang` prints, warnings included. Unless `is_whole`, long lists are cut.
std::string hang_as_text(const hang::Diagnosis& diagnosis, bool is_whole = false);

/// The object that `weft hang --json` prints, on one line.
std::string hang_as_json(const hang::Diagnosis& diagnosis);

}  // namespace weft::tables
