#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <map>
#include <set>
#include <tuple>

#include "profiler/import/input_files.h"
#include "profiler/import/ranks/passes.h"
#include "storage/model/jobs.h"

namespace weft::readers {
namespace {

std::set<int> numbers_in_use(const model::Run& run) {
  std::set<int> numbers;
  for (const model::Rank& rank : run.ranks) {
    if (rank.number) numbers.insert(*rank.number);
  }
  return numbers;
}

/// Gives the ranks that were left to place the free numbers, file after file. One that is alone in
/// a file with a rank in its name is left to that guess.
void number_by_place(model::Run& run) {
  std::map<std::string, std::vector<model::Rank*>, NaturalOrder> files;
  std::set<int> taken = numbers_in_use(run);
  for (model::Rank& rank : run.ranks) {
    if (rank.attributes.erase(kPlacedAttribute) > 0) files[file_of(rank)].push_back(&rank);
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

/// A stated number beats a guessed one.
void guess_numbers(model::Run& run) {
  const std::set<int> stated = numbers_in_use(run);
  for (model::Rank& rank : run.ranks) {
    if (rank.number || (run.kind == "kineto" && rank.attributes.contains(kDeviceAttribute)))
      continue;
    const auto guess = rank_in_file_name(file_of(rank).filename().string());
    if (!guess) continue;
    if (stated.contains(*guess)) {
      run.warn("duplicate_rank",
               about_file(file_of(rank), fmt::format("another file is rank {} too, so this one is "
                                                     "shown without a number",
                                                     *guess)));
      continue;
    }
    rank.number = guess;
    run.warn("rank_guessed",
             about_file(file_of(rank),
                        fmt::format("states no rank; {} is a guess from its name", *guess)));
  }
}

struct JobMember {
  model::Rank* rank = nullptr;
  CaptureExtent extent;
};

/// Higher is likelier: a job's ranks agree on its size, run at one time, and have like file names.
auto likeness(const JobMember& a, const JobMember& b) {
  const std::string file = file_of(*a.rank).string();
  const std::string other = file_of(*b.rank).string();
  return std::tuple(
      model::rank_attribute(*a.rank, model::attribute::kWorldSize) ==
          model::rank_attribute(*b.rank, model::attribute::kWorldSize),
      a.extent.start_ns <= b.extent.end_ns && b.extent.start_ns <= a.extent.end_ns,
      std::ranges::mismatch(file, other).in1 - file.begin(),
      -std::abs(static_cast<double>(a.extent.start_ns) - static_cast<double>(b.extent.start_ns)));
}

/// `claimants` have one number. Each joins the job that it is most like, or starts one.
void deal_to_jobs(const std::vector<JobMember>& claimants,
                  std::vector<std::vector<JobMember>>& jobs) {
  std::vector<std::tuple<decltype(likeness({}, {})), std::size_t, std::size_t>> pairs;
  for (std::size_t one = 0; one < claimants.size(); ++one) {
    for (std::size_t job = 0; job < jobs.size(); ++job) {
      pairs.emplace_back(likeness(claimants[one], jobs[job].back()), one, job);
    }
  }
  std::ranges::stable_sort(pairs, std::greater(), [](auto& pair) { return std::get<0>(pair); });
  std::vector<bool> is_placed(claimants.size());
  std::vector<bool> is_served(jobs.size());
  for (const auto& [score, one, job] : pairs) {
    if (is_placed[one] || is_served[job]) continue;
    is_placed[one] = is_served[job] = true;
    jobs[job].push_back(claimants[one]);
  }
  for (std::size_t one = 0; one < claimants.size(); ++one) {
    if (!is_placed[one]) jobs.push_back({claimants[one]});
  }
}

/// Two processes with one number belong to two jobs.
void separate_jobs(model::Run& run) {
  std::map<int, std::vector<JobMember>> by_number;
  for (model::Rank& rank : run.ranks) {
    if (rank.number) by_number[*rank.number].push_back({&rank, {}});
  }
  if (std::ranges::all_of(by_number, [](auto& entry) { return entry.second.size() == 1; })) return;
  std::vector<std::vector<JobMember>> jobs;
  for (auto& [number, claimants] : by_number) {
    for (JobMember& one : claimants) one.extent = extent_of_capture(*one.rank, run.labels);
    deal_to_jobs(claimants, jobs);
  }
  std::int64_t first = 0;
  for (std::size_t job = 0; job < jobs.size(); ++job) {
    std::int64_t next = first;
    for (const JobMember& member : jobs[job]) {
      model::Rank& rank = *member.rank;
      const std::int64_t number = first + rank.number.value_or(0);
      next = std::max(
          {next, number + 1, first + model::count_attribute(rank, model::attribute::kWorldSize)});
      rank.number = number <= INT_MAX ? std::optional(static_cast<int>(number)) : std::nullopt;
      rank.attributes[model::attribute::kJob] = std::to_string(job);
      rank.attributes[model::attribute::kFirstRank] = std::to_string(first);
    }
    if (job > 0) {
      run.warn("several_jobs", about_file(file_of(*jobs[job][0].rank),
                                          fmt::format("is of another job, which meets no rank of "
                                                      "the first. Its ranks are shown from {} on",
                                                      first)));
    }
    first = next;
  }
}

}  // namespace

void settle_numbers(model::Run& run) {
  number_by_place(run);
  guess_numbers(run);
  separate_jobs(run);
  std::ranges::stable_sort(run.ranks, [](const model::Rank& a, const model::Rank& b) {
    return a.number && (!b.number || *a.number < *b.number);
  });
}

void check_for_missing_ranks(model::Run& run) {
  const std::int64_t world_size = model::stated_rank_count(run);
  const std::int64_t ranks = std::ssize(run.ranks);
  // One file alone is plainly one rank, and nothing is compared across ranks.
  if (ranks < 2 || ranks >= world_size) return;
  // A run that weft exported brings the warning with it.
  const auto is_told = [](const model::Warning& told) { return told.is("missing_ranks"); };
  if (std::any_of(run.warnings.begin(), run.warnings.end(), is_told)) return;
  run.warn("missing_ranks",
           fmt::format("only {} of the job's {} ranks are here, so the one that came last to a "
                       "collective may be among the others",
                       ranks, world_size),
           world_size - ranks);
}

}  // namespace weft::readers
