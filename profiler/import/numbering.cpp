#include "profiler/import/numbering.h"

#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>
#include <climits>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "profiler/import/ascend_rows.h"
#include "profiler/import/captures.h"
#include "profiler/import/copies.h"
#include "profiler/import/device_ranks.h"
#include "profiler/import/input_files.h"
#include "profiler/import/placed_ranks.h"
#include "storage/model/jobs.h"

namespace weft::readers {
namespace {

/// A server's front end is profiled beside its workers, and has neither a rank nor a device.
void drop_front_ends(model::Run& run) {
  std::vector<std::uint8_t> is_device_work;
  for (const model::Label& label : run.labels) {
    is_device_work.push_back(model::is_kernel_category(label.category) ||
                             label.category.starts_with("gpu_mem") ||
                             label.name.starts_with("gloo:") || label.name.starts_with("nccl:"));
  }
  const auto works = [&](const model::Rank& rank) {
    return std::ranges::any_of(rank.events.label, [&](auto id) { return is_device_work[id] != 0; });
  };
  const auto is_worker = [&](const model::Rank& rank) {
    return likely_number(rank) && works(rank);
  };
  if (std::ranges::none_of(run.ranks, is_worker)) return;
  std::erase_if(run.ranks, [&](const model::Rank& rank) {
    // A file that is cut off may have lost both.
    if (likely_number(rank) || is_cut_off(rank) || works(rank)) return false;
    run.warn("not_a_rank", about_file(file_of(rank),
                                      "has no rank and no device work, as a server's "
                                      "front end has none, and was left out"));
    return true;
  });
}

void join_captures(model::Run& run) {
  std::map<std::pair<std::optional<int>, std::string>, std::vector<std::size_t>> earlier;
  std::vector<model::Rank> kept;
  for (model::Rank& rank : run.ranks) {
    const auto number = likely_number(rank);
    const std::string device(model::rank_attribute(rank, "device"));
    std::vector<std::size_t>& alike = earlier[{number, device}];
    const auto joins = [&](std::size_t i) { return join_capture(kept[i], rank, run.labels); };
    if ((number || !device.empty()) && std::ranges::any_of(alike, joins)) {
      run.warn("captures_joined",
               about_file(file_of(rank),
                          fmt::format("is another capture of {} and was joined to it",
                                      number ? fmt::format("rank {}", *number) : "a rank")));
    } else {
      alike.push_back(kept.size());
      kept.push_back(std::move(rank));
    }
  }
  run.ranks = std::move(kept);
}

/// A stated number beats a guessed one.
void guess_numbers(model::Run& run) {
  std::set<int> stated;
  for (const model::Rank& rank : run.ranks) {
    if (rank.number) stated.insert(*rank.number);
  }
  for (model::Rank& rank : run.ranks) {
    if (rank.number || (run.kind == "kineto" && rank.attributes.contains("device"))) continue;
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

void settle_numbers(model::Run& run) {
  number_by_place(run);
  guess_numbers(run);
  separate_jobs(run);
  std::ranges::stable_sort(run.ranks, [](const model::Rank& a, const model::Rank& b) {
    return a.number && (!b.number || *a.number < *b.number);
  });
}

void restore_stated_number(model::Rank& rank) {
  simdjson::dom::parser parser;
  const simdjson::padded_string info(model::rank_attribute(rank, "distributed_info"));
  std::uint64_t number = 0;
  if (parser.parse(info)["rank"].get(number) == simdjson::SUCCESS && number <= INT_MAX) {
    rank.number = static_cast<int>(number);
  }
}

/// Release 0.1.0 made ranks of stray work, and ordered files by the lengths of their names.
void correct_nsight_ranks(model::Run& run) {
  std::set<std::filesystem::path> files;
  for (const model::Rank& rank : run.ranks) files.insert(file_of(rank));
  const auto is_by_order = [&](const model::Warning& warning) {
    return warning.code == "rank_guessed" && warning.count == std::ssize(files) &&
           warning.message.ends_with("order of the files");
  };
  const bool were_placed = std::erase_if(run.warnings, is_by_order) > 0;
  if (!fold_stray_ranks(run) && !were_placed) return;
  std::ranges::for_each(run.ranks, leave_to_place);
  settle_numbers(run);
}

}  // namespace

void number_ranks(model::Run& run) {
  take_copies(run);
  if (run.kind == "kineto") {
    drop_front_ends(run);
    join_captures(run);
  }
  settle_numbers(run);
}

void correct_stored_ranks(model::Run& run) {
  if (run.kind == "nsight") correct_nsight_ranks(run);
  if (run.kind != "kineto") return;
  categorise_ascend_rows(run);
  const auto is_mistake = [](const model::Warning& warning) {
    return warning.code == "several_devices" || warning.code == "duplicate_rank";
  };
  const auto is_corrected = [](const model::Rank& rank) {
    return rank.attributes.contains(model::attribute::kJob) ||
           rank.attributes.contains(model::attribute::kNotShown);
  };
  if (std::ranges::any_of(run.ranks, is_corrected)) return;
  if (std::erase_if(run.warnings, is_mistake) == 0) return;
  for (model::Rank& rank : run.ranks) {
    if (!rank.number) restore_stated_number(rank);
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
