#pragma once

#include <map>

#include "gui/state/document.h"

namespace weft::gui {

/// The runs that served pages may open: those of the store, and those that the command line names.
/// Pages that show the same run share one copy, which goes with the last of them.
class SharedRuns {
 public:
  SharedRuns(std::filesystem::path store, analysis::Rules rules, std::vector<std::string> named)
      : store_(std::move(store)), rules_(std::move(rules)), named_(std::move(named)) {}

  /// For any other source the load fails, with the same words whether or not it is a file.
  std::unique_ptr<Loader> load(const std::string& source, const std::string& ranks = "");

 private:
  std::filesystem::path store_;
  analysis::Rules rules_;
  std::vector<std::string> named_;
  std::map<std::pair<std::string, std::string>, std::weak_ptr<const Loader>> loads_;
};

}  // namespace weft::gui
