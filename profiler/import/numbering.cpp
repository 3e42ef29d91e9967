#include "profiler/import/numbering.h"

#include <algorithm>
#include <set>

#include "profiler/import/chrome/dialects.h"
#include "profiler/import/chrome/rank_builder.h"
#include "profiler/import/ranks/passes.h"
#include "storage/model/jobs.h"

namespace weft::readers {
namespace {

/// Release 0.1.0 made ranks of stray work, and ordered files by the lengths of their names.
void correct_nsight_ranks(model::Run& run) {
  std::set<std::filesystem::path> files;
  for (const model::Rank& rank : run.ranks) files.insert(file_of(rank));
  const auto is_by_order = [&](const model::Warning& warning) {
    return warning.is("rank_guessed") && warning.count == std::ssize(files) &&
           warning.message.ends_with("order of the files");
  };
  const bool were_placed = std::erase_if(run.warnings, is_by_order) > 0;
  if (!fold_stray_ranks(run) && !were_placed) return;
  std::ranges::for_each(run.ranks, leave_to_place);
  settle_numbers(run);
}

void forget_warning(model::Run& run, model::WarningCode code) {
  std::erase_if(run.warnings, [&](const model::Warning& one) { return one.is(code); });
}

/// Where devices are numbered by their order, each part has counted from 0.
void forget_places(model::Run& run) {
  std::vector<model::Rank*> placed;
  std::set<std::optional<int>> numbers;
  std::set<std::filesystem::path> files;
  for (model::Rank& rank : run.ranks) {
    const bool is_one_of_several = rank.number && rank.attributes.contains(kDeviceAttribute);
    if (run.kind != "nsight" && run.kind != "jax" && !is_one_of_several) continue;
    placed.push_back(&rank);
    numbers.insert(rank.number);
    files.insert(file_of(rank));
  }
  if (numbers.size() == placed.size()) return;
  forget_warning(run, "rank_guessed");
  for (model::Rank* rank : placed) leave_to_place(*rank);
  if (files.size() == 1)
    run.warn("rank_guessed", "the parts state no ranks; they count by the order of the stores");
}

/// Which job is the first can differ from part to part.
void forget_jobs(model::Run& run) {
  forget_warning(run, "several_jobs");
  for (model::Rank& rank : run.ranks) {
    if (rank.attributes.contains(model::attribute::kNotShown)) continue;
    if (rank.number) *rank.number -= std::min(*rank.number, model::first_rank_of_job(rank));
    rank.attributes.erase(model::attribute::kJob);
    rank.attributes.erase(model::attribute::kFirstRank);
  }
}

}  // namespace

void number_ranks(model::Run& run, store::Spill& spill) {
  lend_time_base(run, spill);
  take_copies(run);
  if (run.kind == "kineto") {
    drop_front_ends(run);
    join_captures(run, spill);
  }
  settle_numbers(run);
  if (run.kind == "kineto") check_for_missing_ranks(run);
  spill.finish(run);
}

void forget_numbering_of_parts(model::Run& run) {
  forget_warning(run, "missing_ranks");
  forget_places(run);
  forget_jobs(run);
}

void correct_stored_ranks(model::Run& run) {
  // The store leaves ranks on disk only in runs that need no correction.
  if (std::ranges::any_of(run.ranks, [](auto& rank) { return rank.stored != nullptr; })) return;
  if (run.kind == "nsight") correct_nsight_ranks(run);
  if (run.kind != "kineto") return;
  categorise_ascend_rows(run);
  const auto is_mistake = [](const model::Warning& warning) {
    return warning.code == "several_devices" || warning.is("duplicate_rank");
  };
  const auto is_corrected = [](const model::Rank& rank) {
    return rank.attributes.contains(model::attribute::kJob) ||
           rank.attributes.contains(model::attribute::kNotShown);
  };
  if (std::ranges::any_of(run.ranks, is_corrected)) return;
  if (std::erase_if(run.warnings, is_mistake) == 0) return;
  for (model::Rank& rank : run.ranks) {
    if (!rank.number) read_distributed_info(rank);
  }
  split_device_ranks(run);
  std::vector<model::Rank> copies = take_copies(run);
  settle_numbers(run);
  for (model::Rank& copy : copies) {
    copy.number.reset();
    copy.attributes = {{model::attribute::kNotShown, ""}, {model::attribute::kFile, file_of(copy)}};
    copy.attributes[model::attribute::kJob] =
        std::to_string(run.ranks.size());  // It meets no rank.
    run.ranks.push_back(std::move(copy));
  }
}

}  // namespace weft::readers
