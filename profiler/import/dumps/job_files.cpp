#include "profiler/import/dumps/job_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <functional>
#include <set>

#include "profiler/import/dumps/members.h"
#include "profiler/import/input_error.h"
#include "profiler/import/input_files.h"

namespace weft::readers {
namespace {

/// NCCL's default timeout. The clocks of a job's hosts are taken to agree better than this.
constexpr std::int64_t kLeastStaleNs = 600'000'000'000;
constexpr std::string_view kNameDigits = "0123456789";

struct NamedDump {
  std::filesystem::path path;
  DumpFile file;
};

/// A way to tell the rank from a path.
using Naming = std::function<std::optional<int>(const std::filesystem::path&)>;

std::optional<int> rank_at(std::string_view text, std::size_t at) {
  int rank = calls::kMostRanks;
  if (at < text.size()) std::from_chars(text.data() + at, text.data() + text.size(), rank);
  return rank >= 0 && rank < calls::kMostRanks ? std::optional(rank) : std::nullopt;
}

std::optional<int> last_number_in(std::string_view text) {
  const std::size_t last = text.find_last_of(kNameDigits);
  if (last == std::string_view::npos) return std::nullopt;
  return rank_at(text, text.find_last_not_of(kNameDigits, last) + 1);
}

/// PyTorch ends the name with the rank. Users add hosts, suffixes and folders.
std::vector<Naming> namings_for(const std::vector<NamedDump>& dumps) {
  std::string common = dumps[0].path.filename().string();
  for (const NamedDump& dump : dumps) {
    const std::string name = dump.path.filename().string();
    common.erase(std::ranges::mismatch(common, name).in1, common.end());
  }
  using Path = std::filesystem::path;
  return {
      [](const Path& path) {
        const std::string name = path.filename().string();
        const std::size_t word = name.rfind("rank");
        return word == std::string::npos ? std::nullopt
                                         : rank_at(name, name.find_first_of(kNameDigits, word));
      },
      [](const Path& path) { return last_number_in(path.filename().string()); },
      // The prefix may itself end in a digit.
      [size = common.size()](const Path& path) { return rank_at(path.filename().string(), size); },
      [](const Path& path) {
        const std::string name = path.filename().string();
        return rank_at(name, name.find_first_of(kNameDigits));
      },
      [is_alone = dumps.size() == 1](const Path& path) {
        return is_alone ? std::nullopt : last_number_in(path.parent_path().filename().string());
      }};
}

/// Whether the rank is in every group that the dump lists.
bool can_be_rank(const DumpFile& file, std::optional<int> rank, const calls::Evidence& evidence) {
  return rank && std::ranges::all_of(file.groups, [&](std::uint32_t index) {
           const std::vector<int>& members = evidence.groups[index].members;
           // Most large groups are in order.
           return members.empty() || (*rank < std::ssize(members) && members[*rank] == *rank) ||
                  calls::position_in(members, *rank);
         });
}

bool lists_members(const calls::Evidence& evidence) {
  return std::ranges::any_of(evidence.groups, [](auto& one) { return !one.members.empty(); });
}

/// The first under which the most files are different members of their own groups.
Naming best_naming(const std::vector<NamedDump>& dumps, const calls::Evidence& evidence) {
  const auto merit = [&](const Naming& naming) {
    std::set<int> ranks;
    int numbered = 0;
    int fitting = 0;
    for (const NamedDump& dump : dumps) {
      const auto rank = naming(dump.path);
      if (!rank) continue;
      ++numbered;
      if (!can_be_rank(dump.file, rank, evidence)) continue;
      ranks.insert(*rank);
      ++fitting;
    }
    const bool is_dense =
        lists_members(evidence) || (!ranks.empty() && *ranks.rbegin() < 2 * std::ssize(ranks));
    return std::tuple(fitting, ranks.size(), is_dense, numbered);
  };
  return std::ranges::max(namings_for(dumps), {}, merit);
}

std::string without_digits(const std::filesystem::path& path) {
  std::string name = path.filename().string();
  std::erase_if(name,
                [](char letter) { return kNameDigits.find(letter) != std::string_view::npos; });
  return name;
}

/// Keeps the newer of two dumps of a rank, or of equals the one with stacks.
void choose_between(NamedDump& kept, NamedDump other, calls::Evidence& evidence) {
  const auto merit = [](const NamedDump& one) {
    const std::vector<calls::Entry>& entries = one.file.dump.entries;
    return std::tuple(one.file.last_ns, entries.size(),
                      !entries.empty() && entries.back().source != 0);
  };
  if (merit(other) > merit(kept)) std::swap(kept, other);
  if (kept.file.last_ns == other.file.last_ns) return;
  const std::string both =
      fmt::format("{} and {} are different dumps of rank {}", model::printable(kept.path.string()),
                  model::printable(other.path.string()), kept.file.dump.rank);
  if (kept.path.parent_path() != other.path.parent_path())
    throw Error(ErrorCode::kBadInput, both + ". Name the folders of one run of one job.");
  model::add_warning(evidence.warnings, "duplicate_rank",
                     both + ". The first is newer, and is used");
}

/// Each run overwrites the dumps of the last, so a rank that died still has an old one.
void drop_stale(std::map<int, NamedDump>& dumps, calls::Evidence& evidence) {
  std::vector<std::int64_t> starts;
  for (const auto& [rank, dump] : dumps) {
    if (dump.file.first_ns > 0) starts.push_back(dump.file.first_ns);
  }
  if (starts.empty()) return;
  std::ranges::sort(starts);
  const std::int64_t start_ns = starts[starts.size() / 2];
  std::erase_if(dumps, [&](const auto& one) {
    const DumpFile& file = one.second.file;
    // A rank of this run that was silent for longer would have made the others time out.
    if (file.last_ns == 0 ||
        start_ns - file.last_ns <= std::max(2 * file.timeout_ns, kLeastStaleNs))
      return false;
    model::add_warning(
        evidence.warnings, "stale_dump",
        about_file(one.second.path, fmt::format("ends {} before the other dumps begin, so it is "
                                                "taken to be from an earlier run, and left out",
                                                model::format_duration(start_ns - file.last_ns))));
    return true;
  });
}

}  // namespace

void assemble_job(std::vector<FoundFile> files, calls::Evidence& evidence) {
  std::vector<NamedDump> dumps;
  std::set<std::string> patterns;
  for (FoundFile& file : files) {
    if (!file.content) continue;
    dumps.push_back({file.path, std::move(*file.content)});
    patterns.insert(without_digits(file.path));
  }
  const Naming naming = best_naming(dumps, evidence);
  std::map<int, NamedDump> by_rank;
  std::string refusal;
  std::size_t refused = 0;
  for (NamedDump& dump : dumps) {
    const auto rank = naming(dump.path);
    if (!rank || !can_be_rank(dump.file, rank, evidence)) {
      refusal = about_file(
          dump.path, rank ? fmt::format("is named as rank {}, which is not in its groups", *rank)
                          : "has no rank in its name, and a dump does not hold one");
      refusal += ". End each file's name with its rank in the whole job";
      model::add_warning(evidence.warnings, "unreadable_dump", refusal);
      ++refused;
      continue;
    }
    dump.file.dump.rank = *rank;
    if (const auto known = by_rank.find(*rank); known != by_rank.end()) {
      choose_between(known->second, std::move(dump), evidence);
    } else {
      by_rank.emplace(*rank, std::move(dump));
    }
  }
  // Where most names are wrong, the rest may fit only by chance.
  if (2 * refused >= dumps.size()) throw Error(ErrorCode::kBadInput, refusal + '.');
  drop_stale(by_rank, evidence);
  std::set<std::uint32_t> used;  // Dumps that were left out may have listed others.
  std::set<std::uint32_t> miscounted;
  for (auto& [rank, dump] : by_rank) {
    miscounted.insert(dump.file.miscounted_groups.begin(), dump.file.miscounted_groups.end());
    used.insert(dump.file.groups.begin(), dump.file.groups.end());
    evidence.dumps.push_back(std::move(dump.file.dump));
    model::add_warning(
        evidence.warnings, "unplaced_call",
        about_file(dump.path, "an unfinished call is left out, since it has no number or no peer"),
        dump.file.unplaced);
  }
  line_up_collectives(miscounted, evidence);
  keep_groups({used.begin(), used.end()}, evidence);
  for (const FoundFile& file : files) {
    if (file.content || (!file.looks_like_dump && !patterns.contains(without_digits(file.path))))
      continue;
    std::string problem = file.problem.empty() ? "is empty, cut off or no dump" : file.problem;
    if (problem.ends_with('.')) problem.pop_back();
    model::add_warning(evidence.warnings, "unreadable_dump", about_file(file.path, problem));
    if (!lists_members(evidence))
      evidence.rank_count = std::max(evidence.rank_count, naming(file.path).value_or(0) + 1);
  }
  complete_members(evidence);
}

}  // namespace weft::readers
