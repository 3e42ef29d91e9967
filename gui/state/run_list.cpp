#include "gui/state/run_list.h"

#include <algorithm>
#include <cstring>
#include <sstream>

#include "storage/model/text.h"
#include "weft/error.h"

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
  if (order == RunOrder::kName) return strverscmp(a.name.c_str(), b.name.c_str()) < 0;
  if (order == RunOrder::kRanks) return a.rank_count > b.rank_count;
  if (order == RunOrder::kEvents) return a.event_count > b.event_count;
  return order == RunOrder::kNewest ? a.id > b.id : a.id < b.id;
}

}  // namespace

void RunList::refresh() {
  all.clear();
  error.clear();
  try {
    all = source::list(store);
    std::ranges::reverse(all);
  } catch (const Error& failure) {
    error = model::printable(failure.what());
  }
}

std::vector<const source::RunInfo*> RunList::shown() const {
  std::vector<const source::RunInfo*> runs;
  for (const source::RunInfo& run : all) {
    if (filter.empty() || has_every_word(run, filter)) runs.push_back(&run);
  }
  std::ranges::stable_sort(
      runs, [&](const auto* a, const auto* b) { return run_comes_before(*a, *b, order); });
  return runs;
}

}  // namespace weft::gui
