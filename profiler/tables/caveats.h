#pragma once

#include "storage/model/json_writer.h"
#include "storage/model/run.h"

/// What must be said wherever a run's figures go.
namespace weft::tables {

/// Both are printable.
struct Caveat {
  std::string label;     ///< "paced link: 500 MB/s" or "simulated GPU".
  std::string sentence;  ///< The same, with what it does to the figures.
};

std::vector<Caveat> caveats_of(const model::Attributes& attributes);

/// "the file ends early [cut_off, 3 times]". Printable.
std::string warning_text(const model::Warning& warning);

/// One array.
void write_warnings(model::JsonWriter& json, const std::vector<model::Warning>& warnings);

/// The fields `paced`, `paced_link`, `simulated` and `warnings`.
void write_caveats(model::JsonWriter& json, const model::Attributes& attributes,
                   const std::vector<model::Warning>& warnings);

}  // namespace weft::tables
