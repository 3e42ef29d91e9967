#include "profiler/import/placed_ranks.h"

#include <fmt/format.h>

#include <map>
#include <set>
#include <utility>

#include "profiler/import/input_files.h"

namespace weft::readers {
namespace {

constexpr const char* kPlacedAttribute = "numbered_by_place";

}  // namespace

void leave_to_place(model::Rank& rank) {
  rank.number.reset();
  rank.attributes[kPlacedAttribute] = "";
}

void give_number(model::Rank& rank, std::optional<int> number) {
  rank.number = number;
  rank.attributes.erase(kPlacedAttribute);
}

void number_by_place(model::Run& run) {
  std::map<std::string, std::vector<model::Rank*>, NaturalOrder> files;
  std::set<int> taken;
  for (model::Rank& rank : run.ranks) {
    if (rank.number) taken.insert(*rank.number);
    if (rank.attributes.erase(kPlacedAttribute) == 0) continue;
    const std::string& file = rank.attributes[model::attribute::kFile];
    files[file].push_back(&rank);
  }
  std::erase_if(files, [&](const auto& file) {
    const auto name = std::filesystem::path(file.first).filename().string();
    const auto guess = file.second.size() == 1 ? rank_in_file_name(name) : std::nullopt;
    return guess && taken.insert(*guess).second;
  });
  int next = 0;
  for (const auto& [file, ranks] : files) {
    for (model::Rank* rank : ranks) {
      while (taken.contains(next)) ++next;
      rank->number = next++;
    }
    if (ranks.size() == run.ranks.size()) continue;
    run.warn("rank_guessed",
             about_file(file, fmt::format("states no ranks; they count from {} by the "
                                          "order of the files",
                                          ranks.front()->number.value_or(0))));
  }
}

}  // namespace weft::readers
