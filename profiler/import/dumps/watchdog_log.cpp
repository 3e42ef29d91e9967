// The messages, each after an optional "[rank3]:", which is the rank in the whole job:
//   [Rank 1] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=8, OpType=ALLREDUCE, ...
//   [PG ID 2 PG GUID 5(tp) Rank 1] ... work sequence id: 8 ... last enqueued work: 9, last
//   completed ... [PG 2 (tp) Rank 1] ... NCCL work: 8, last enqueued NCCL work: 9, last completed
//   NCCL work: 7.
// A rank that is only told to dump prints the last two numbers, for the default group.

#include "profiler/import/dumps/watchdog_log.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "profiler/import/dumps/dump_file.h"
#include "profiler/import/json/scan.h"

namespace weft::readers {
namespace {

/// Room for the messages of thousands of ranks with no line break between them. More is a new line.
constexpr std::size_t kMostLogLineBytes = 4 << 20;
/// Twice the part of the longest message that holds its numbers.
constexpr std::size_t kMostMessageBytes = 1024;
/// Eight for each rank of the largest job. Later ones are passed over.
constexpr std::size_t kMostReports = std::size_t{8} * calls::kMostRanks;
constexpr std::size_t kNowhere = std::string_view::npos;

/// The number that `text` starts with, if one of `ends` follows: another rank may have cut it.
std::optional<std::int64_t> whole_number(std::string_view text, std::string_view ends) {
  std::int64_t number = 0;
  const char* last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, number);
  if (error != std::errc() || end == last || ends.find(*end) == kNowhere) return std::nullopt;
  return std::clamp<std::int64_t>(number, -1, kMostElements);
}

std::string_view text_after(std::string_view text, std::string_view label) {
  const std::size_t at = text.find(label);
  return at == kNowhere ? std::string_view() : text.substr(at + label.size());
}

std::optional<std::int64_t> number_after(std::string_view text,
                                         std::initializer_list<std::string_view> labels) {
  for (const std::string_view label : labels) {
    if (const auto number = whole_number(text_after(text, label), ",.) \n")) return number;
  }
  return std::nullopt;
}

std::optional<int> as_rank(std::optional<std::int64_t> number) {
  if (!number || *number < 0 || *number >= calls::kMostRanks) return std::nullopt;
  return static_cast<int>(*number);
}

struct Prefix {
  std::size_t start = kNowhere;
  std::size_t end = kNowhere;
  int rank = 0;
};

Prefix find_prefix(std::string_view line, std::size_t from) {
  constexpr std::string_view kStart = "[rank";
  for (std::size_t at = line.find(kStart, from); at != kNowhere; at = line.find(kStart, at + 1)) {
    const auto rank = as_rank(whole_number(line.substr(at + kStart.size()), "]"));
    if (!rank) continue;
    const std::size_t end = line.find(']', at) + 1;
    if (line.substr(end).starts_with(':')) return {at, end + 1, *rank};
  }
  return {};
}

/// Where the next "[PG " or "[Rank " starts.
std::size_t find_message(std::string_view text, std::size_t from) {
  std::size_t at = text.find('[', from);
  while (at != kNowhere && !text.substr(at).starts_with("[PG ") &&
         !text.substr(at).starts_with("[Rank "))
    at = text.find('[', at + 1);
  return at;
}

/// From "[PG ID 2 PG GUID 5(tp) ", "[PG 2 (tp) " or "[PG 2 ".
void read_group(std::string_view head, WatchdogLog::Report& report) {
  std::string_view name = text_after(head, "PG GUID ");
  if (name.empty()) name = text_after(head, head.starts_with("[PG ID ") ? "[PG ID " : "[PG ");
  report.group = name.substr(0, name.find_first_of("( "));
  const std::string_view description = text_after(name, "(");
  report.description = description.substr(0, description.rfind(')'));
}

std::optional<WatchdogLog::Report> read_report(std::string_view message) {
  const std::string_view head = message.substr(0, message.find(']') + 1);
  const auto position = as_rank(whole_number(text_after(head, "Rank "), "]"));
  if (!position) return std::nullopt;
  WatchdogLog::Report report{.position = *position};
  if (head.starts_with("[PG ")) {
    read_group(head, report);
    report.failed = number_after(message, {"sequence id: ", "at work: ", "at NCCL work: "});
    report.last_enqueued = number_after(message, {"enqueued work: ", "enqueued NCCL work: "});
    report.last_completed = number_after(message, {"completed work: ", "completed NCCL work: "});
  } else {
    const std::string_view work =
        text_after(message, "Watchdog caught collective operation timeout: WorkNCCL(");
    report.failed = number_after(work, {"SeqNum="});
    report.in_elems = number_after(work, {"NumelIn="});
    report.out_elems = number_after(work, {"NumelOut="});
    const std::string_view op = text_after(work, "OpType=");
    const std::size_t end = op.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_");
    if (end != kNowhere && op[end] == ',') report.op = op.substr(0, end);
  }
  if (report.failed < 1) report.failed.reset();
  return report;
}

}  // namespace

void WatchdogLog::add(std::string_view text) {
  while (!text.empty()) {
    const std::string_view room = text.substr(0, kMostLogLineBytes - line_.size());
    // A progress bar ends its lines with a carriage return.
    const auto* end =
        std::ranges::find_if(room, [](char one) { return one == '\n' || one == '\r'; });
    line_.append(room.begin(), end);
    const bool is_ended = end != room.end();
    text.remove_prefix(end - room.begin() + (is_ended ? 1 : 0));
    if (is_ended && !line_.empty()) line_ += '\n';
    if (is_ended || line_.size() == kMostLogLineBytes) end_line();
  }
}

void WatchdogLog::end_file() {
  end_line();
  broken_.reset();
}

void WatchdogLog::end_line() {
  if (line_.empty()) return;
  const std::string_view line = line_;
  // NCCL's lines give a group's size, and torchrun's last ones a rank that failed.
  const auto count =
      as_rank(number_after(line, {" nranks ", " nRanks ", "WORLD_SIZE=", "world_size="}));
  const auto failed = as_rank(number_after(line, {"  rank      : "}));
  rank_count_ = std::max({rank_count_, count.value_or(0), failed.value_or(-1) + 1});
  Prefix prefix = find_prefix(line, 0);
  const std::string_view start = line.substr(0, prefix.start);
  if (broken_ && prefix.start != 0) {
    const std::size_t own_bytes = std::min(find_message(start, 0), kMostMessageBytes);
    read_messages(broken_->first + std::string(start.substr(0, own_bytes)), broken_->second);
    broken_.reset();
  }
  read_messages(start, std::nullopt);
  for (bool is_stacked = false; prefix.start != kNowhere;) {
    has_prefixes_ = true;
    rank_count_ = std::max(rank_count_, prefix.rank + 1);
    const Prefix next = find_prefix(line, prefix.end);
    const std::string_view text = line.substr(prefix.end, next.start - prefix.end);
    // After "[rank0]:[rank1]:" the message may be that of either.
    const auto rank = is_stacked ? std::nullopt : std::optional(prefix.rank);
    read_messages(text, rank);
    is_stacked = find_message(text, 0) == kNowhere && (text.empty() || text.starts_with("[E"));
    if (next.start != kNowhere && !is_stacked)
      broken_.emplace(text.substr(0, kMostMessageBytes), rank);
    prefix = next;
  }
  line_.clear();
}

void WatchdogLog::read_messages(std::string_view text, std::optional<int> rank) {
  std::optional<Report> before;
  for (std::size_t at = find_message(text, 0), next = 0; at != kNowhere; at = next) {
    next = find_message(text, at + 1);
    const std::string_view message = text.substr(at, std::min(next - at, kMostMessageBytes));
    std::optional<Report> report = read_report(message);
    if (report) {
      report->rank = std::exchange(rank, std::nullopt);
      // An exception's text quotes the timeout after the group.
      if (before && before->position == report->position && !report->group) {
        report->rank = before->rank;
        report->group = before->group;
        report->description = before->description;
      }
      rank_count_ = std::max(rank_count_, report->position + 1);
      const bool tells = report->failed || (report->last_enqueued && report->last_completed);
      if (tells && reports_.size() < kMostReports) reports_.push_back(*report);
    }
    before = mentions(message, "exception: ") ? report : std::nullopt;
  }
}

bool WatchdogLog::has_timeout() const {
  return std::ranges::any_of(reports_, [](const Report& one) { return one.failed.has_value(); });
}

calls::Evidence WatchdogLog::evidence() const {
  return evidence_of_reports(reports_, has_prefixes_, rank_count_);
}

}  // namespace weft::readers
