#pragma once

#include <string>
#include <vector>

#include "storage/model/json_writer.h"
#include "weft/gpu.h"

namespace weft::bench {

/// One thing that a part of weft needs.
struct Need {
  std::string name;
  bool is_met = false;
  std::string found;  ///< What is there, or what is wrong.
  std::string cure;   ///< Empty if it is met, or if another need's cure comes first.
};

struct Diagnosis {
  std::vector<std::string> built;  ///< The optional parts that this build has.
  GpuSurvey survey;
  std::vector<Need> needs;
};

/// Looks at this build and this machine. It loads libraries, and starts no work.
Diagnosis diagnose();

Need display_need();

/// The driver, the GPUs and their peer access.
std::vector<Need> gpu_needs(const GpuSurvey& survey);

/// Into an open object.
void write_diagnosis(model::JsonWriter& json, const Diagnosis& diagnosis);

}  // namespace weft::bench
