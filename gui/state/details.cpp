#include "gui/state/details.h"

#include <fmt/format.h>

#include <unordered_map>

#include "gui/state/tables.h"
#include "profiler/analysis/args.h"
#include "profiler/analysis/words.h"
#include "storage/model/text.h"

namespace weft::gui {
namespace {

using model::format_duration;
using model::printable;

/// Of a copy, which states its size in its args.
void add_copy_rate(Details& details, std::int64_t duration_ns) {
  for (const auto& [key, value] : details.args) {
    const std::int64_t bytes = key == "bytes" ? std::strtoll(value.c_str(), nullptr, 10) : 0;
    if (bytes <= 0 || duration_ns <= 0) continue;
    details.facts.emplace_back("size", model::format_bytes(bytes));
    details.facts.emplace_back(
        "bandwidth", bandwidth_text(static_cast<double>(bytes) / static_cast<double>(duration_ns)));
  }
}

void add_launch(const View& view, EventRef work, Facts& facts) {
  const timeline::Timeline& timeline = view.document().timeline;
  for (const timeline::Link& link : view.selection().links) {
    const timeline::RankLanes& rank = timeline.ranks[link.from.rank];
    if (link.to != work || timeline::is_work(rank.kind_of(link.from.event))) continue;
    const std::int64_t lead_ns = view.span_of(work).start_ns - view.span_of(link.from).start_ns;
    facts.emplace_back(
        "launch",
        fmt::format("{}, {} {}. Press [ to go there",
                    timeline.labels[rank.source->events.label[link.from.event]].name,
                    format_duration(std::abs(lead_ns)), lead_ns < 0 ? "later" : "earlier"));
    return;
  }
}

void add_event(const View& view, EventRef ref, Details& details) {
  const Document& document = view.document();
  const timeline::RankLanes& rank = document.timeline.ranks[ref.rank];
  const model::Events& events = rank.source->events;
  const model::Label& label = document.run.labels[events.label[ref.event]];
  const model::Track& track = rank.source->tracks[events.track[ref.event]];
  const analysis::Interval own = analysis::interval_of(events, ref.event);
  const timeline::Kind kind = rank.kind_of(ref.event);
  const std::string& name = document.timeline.labels[events.label[ref.event]].name;
  const bool stands_alone = details.title.empty();

  Facts& facts = details.facts;
  if (stands_alone) {
    details.title = name;
    details.summary =
        fmt::format("{}, {}", timeline::kind_name(kind), format_duration(own.length_ns()));
  } else {
    facts.emplace_back("selected", name);
  }
  facts.emplace_back(
      "on", rank.name + ", " +
                printable(track.thread_name.empty() ? track.thread_id : track.thread_name));
  facts.emplace_back("start",
                     format_duration(view.span_of(ref).start_ns - document.landmarks().origin_ns));
  facts.emplace_back("duration",
                     format_duration(own.length_ns()) +
                         (label.phase == model::Phase::kUnfinishedSlice ? ", unfinished" : ""));
  if (kind == timeline::Kind::kCommunication) {
    facts.emplace_back("exposed", format_duration(rank.exposed.covered_ns(own)));
  }
  add_launch(view, ref, facts);
  details.args = analysis::list_args(events, ref.event);
  if (stands_alone && (kind == timeline::Kind::kCopy || kind == timeline::Kind::kCommunication)) {
    add_copy_rate(details, own.length_ns());
  }
  if (!label.category.empty()) facts.emplace_back("category", printable(label.category));
  if (printable(label.name) != name) facts.emplace_back("full name", printable(label.name));
}

std::string summarise_arrivals(const model::Run& run, const analysis::Collective& collective) {
  if (!collective.last_rank_index) return "No other rank's call was found, so its wait is unknown.";
  return fmt::format("Rank {} arrived last, {} after the first.{}",
                     analysis::rank_text(run, *collective.last_rank_index),
                     format_duration(collective.late_ns),
                     collective.is_complete ? "" : " Ranks are missing: waits are lower bounds.");
}

void add_collective(const Document& document, std::uint32_t index, Details& details) {
  const analysis::Collectives& all = *document.report()->collectives;
  const analysis::Collective& collective = all.matched[index];
  const analysis::Call& first = all.call(collective.calls.front());
  details.title = op_name(collective.op);
  details.summary = summarise_arrivals(document.run, collective);
  details.table = tabulate_calls(document, index);
  for (const analysis::CallRef ref : collective.calls) {
    details.events.push_back({ref.rank_index, all.call(ref).events.front()});
  }

  Facts& facts = details.facts;
  const std::string type = first.dtype.empty() ? "" : " of " + printable(first.dtype);
  facts.emplace_back("size", collective.bytes ? model::format_bytes(*collective.bytes) + type
                                              : "not in the trace");
  facts.emplace_back(collective.last_rank_index ? "transfer" : "time",
                     format_duration(collective.transfer_ns));
  if (collective.algbw_gbps) {
    const std::string bus =
        collective.busbw_gbps ? ", bus " + bandwidth_text(*collective.busbw_gbps) : "";
    facts.emplace_back("bandwidth", (collective.is_complete ? "" : "at least ") +
                                        bandwidth_text(*collective.algbw_gbps) + bus);
  }
  if (collective.group != analysis::kNoIndex) {
    const analysis::ProcessGroup& group = all.groups[collective.group];
    const bool is_unsaid = group.is_inferred && !group.name.starts_with("inferred");
    facts.emplace_back("group", printable(group.name) +
                                    (group.size ? fmt::format(", {} ranks", *group.size) : "") +
                                    (is_unsaid ? " (inferred)" : ""));
  }
  if (!first.issuer.empty()) facts.emplace_back("issued by", printable(first.issuer));
}

void add_range_figures(const Document& document, analysis::Interval range, Details& details) {
  const std::vector<timeline::RankLanes>& ranks = document.timeline.ranks;
  const timeline::Landmarks& landmarks = document.landmarks();
  details.title = "Range of " + format_duration(range.length_ns());
  details.summary = fmt::format(
      "from {} to {}{}", format_duration(range.start_ns - landmarks.origin_ns),
      format_duration(range.end_ns - landmarks.origin_ns),
      ranks.size() > 1 ? fmt::format("; means over {} ranks, but kernels are summed", ranks.size())
                       : "");
  if (ranks.empty()) return;
  double compute_ns = 0;
  double comm_ns = 0;
  double exposed_ns = 0;
  std::pair<std::int64_t, std::size_t> worst = {0, 0};
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    const analysis::RankFigures figures = ranks[i].overlap_in(landmarks.on_own_clock(i, range));
    compute_ns += static_cast<double>(figures.compute_ns);
    comm_ns += static_cast<double>(figures.comm_ns);
    exposed_ns += static_cast<double>(figures.exposed_comm_ns());
    if (figures.exposed_comm_ns() > worst.first) worst = {figures.exposed_comm_ns(), i};
  }
  const auto add = [&](const char* name, double sum_ns) {
    const double mean_ns = sum_ns / static_cast<double>(ranks.size());
    const auto length_ns = static_cast<double>(std::max<std::int64_t>(range.length_ns(), 1));
    details.facts.emplace_back(name, fmt::format("{} ({} of the range)", duration_text(mean_ns),
                                                 analysis::percent_text(mean_ns, length_ns)));
  };
  add("compute", compute_ns);
  add("communication", comm_ns);
  add("exposed", exposed_ns);
  if (comm_ns > 0) {
    details.facts.emplace_back(
        "overlap", analysis::percent_text(comm_ns - exposed_ns, comm_ns) + " of communication");
  }
  if (ranks.size() > 1 && worst.first > 0) {
    details.facts.emplace_back("most exposed",
                               ranks[worst.second].name + ", " + format_duration(worst.first));
  }
}

analysis::Work work_drawn_as(timeline::Kind kind) {
  if (kind == timeline::Kind::kCompute) return analysis::Work::kCompute;
  if (kind == timeline::Kind::kCommunication) return analysis::Work::kCommunication;
  if (kind == timeline::Kind::kUnknown) return analysis::Work::kUnknown;
  return kind == timeline::Kind::kCopy ? analysis::Work::kLocalCopy : analysis::Work::kNone;
}

void add_range_kernels(const Document& document, analysis::Interval range, Details& details) {
  std::unordered_map<model::LabelId, std::size_t> rows;
  std::vector<analysis::KernelTotal> totals;
  std::vector<std::int64_t> longest_ns;
  for (std::uint32_t i = 0; i < document.run.ranks.size(); ++i) {
    const timeline::RankLanes& rank = document.timeline.ranks[i];
    const model::Events& events = rank.source->events;
    const analysis::Interval window = document.landmarks().on_own_clock(i, range);
    for (model::EventId event = 0; event < events.size(); ++event) {
      const analysis::Work work = work_drawn_as(rank.kind_of(event));
      const analysis::Interval whole = analysis::interval_of(events, event);
      if (work == analysis::Work::kNone || !whole.touches(window)) continue;
      const analysis::Interval part = whole.clipped_to(window);
      const std::size_t row = rows.try_emplace(events.label[event], totals.size()).first->second;
      if (row == totals.size()) {
        totals.push_back({events.label[event], work});
        longest_ns.push_back(-1);
        details.events.emplace_back();
      }
      ++totals[row].calls;
      totals[row].total_ns += part.length_ns();
      if (work == analysis::Work::kCommunication) {
        totals[row].exposed_ns += rank.exposed.covered_ns(part);
      }
      if (part.length_ns() > longest_ns[row]) {
        longest_ns[row] = part.length_ns();
        details.events[row] = {i, event};
      }
    }
  }
  details.table = tabulate_kernels(document, std::move(totals), KernelColumns::kFew);
}

}  // namespace

std::string Details::text() const {
  std::string text = title + "\n" + summary + "\n";
  for (const Facts* list : {&facts, &args}) {
    for (const auto& [name, value] : *list) text += fmt::format("{}\t{}\n", name, value);
  }
  return table.size() == 0 ? text : text + "\n" + table.text();
}

Details describe_selection(const View& view, bool with_kernels) {
  const Selection& selection = view.selection();
  Details details;
  if (selection.range) {
    add_range_figures(view.document(), *selection.range, details);
    if (with_kernels) add_range_kernels(view.document(), *selection.range, details);
  }
  if (selection.collective) add_collective(view.document(), *selection.collective, details);
  if (selection.event) add_event(view, *selection.event, details);
  return details;
}

}  // namespace weft::gui
