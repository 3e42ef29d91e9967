#pragma once

#include <optional>
#include <string>

#include "storage/model/run.h"
#include "weft/annotations.h"

namespace weft::bench {

/// A range over work whose calls are not traced, so that a fault there still shows where each rank
/// was. It leaves annotations off.
class Step {
 public:
  explicit Step(const std::string& what);

 private:
  std::optional<Annotation> range_;
};

/// Removes the Steps, which would dwarf the traced calls of a run that went well.
void drop_steps(model::Run& run);

}  // namespace weft::bench
