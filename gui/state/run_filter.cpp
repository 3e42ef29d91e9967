#include "gui/state/run_filter.h"

#include <algorithm>
#include <cstring>
#include <sstream>

namespace weft::gui {
namespace {

bool has_every_word(const source::RunInfo& run, const std::string& text) {
  const std::string known = run.name + ' ' + run.kind + ' ' + run.note;
  std::istringstream words(text);
  for (std::string word; words >> word;) {
    if (strcasestr(known.c_str(), word.c_str()) == nullptr) return false;
  }
  return true;
}

bool run_comes_before(const source::RunInfo& a, const source::RunInfo& b, RunOrder order) {
  switch (order) {
    case RunOrder::kNewest:
      return a.id > b.id;
    case RunOrder::kOldest:
      return a.id < b.id;
    case RunOrder::kName:
      return strverscmp(a.name.c_str(), b.name.c_str()) < 0;
    case RunOrder::kRanks:
      return a.rank_count > b.rank_count;
    case RunOrder::kEvents:
      return a.event_count > b.event_count;
  }
  return false;
}

}  // namespace

std::vector<const source::RunInfo*> RunFilter::apply(
    const std::vector<source::RunInfo>& runs) const {
  std::vector<const source::RunInfo*> shown;
  for (const source::RunInfo& run : runs) {
    if (text.empty() || has_every_word(run, text)) shown.push_back(&run);
  }
  std::stable_sort(shown.begin(), shown.end(),
                   [&](const auto* a, const auto* b) { return run_comes_before(*a, *b, order); });
  return shown;
}

}  // namespace weft::gui
