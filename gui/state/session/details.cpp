#include "gui/state/session/details.h"

#include <fmt/format.h>

#include <cmath>
#include <unordered_map>

#include "gui/state/tables.h"
#include "profiler/analysis/args.h"
#include "profiler/analysis/words.h"
#include "profiler/timeline/layout/strip.h"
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
    if (link.to != work || is_work(timeline.kind_of(link.from))) continue;
    const std::int64_t lead_ns = view.span_of(work).start_ns - view.span_of(link.from).start_ns;
    facts.emplace_back(
        "launch",
        fmt::format("{}, {} {}. Press [ to go there", timeline.look_of(link.from).name,
                    format_duration(std::abs(lead_ns)), lead_ns < 0 ? "later" : "earlier"));
    return;
  }
}

/// Its start counts from `origin_ns`.
void add_event_facts(const View& view, EventRef ref, std::int64_t origin_ns, Facts& facts) {
  const timeline::IndexedRank& rank = view.document().timeline.ranks[ref.rank];
  const model::Label& label = rank.view->label_of(ref.event);
  const analysis::Interval own = rank.view->time_of(ref.event);
  const auto place = rank.locate(ref.event);
  facts.emplace_back("on", place ? rank.name + ", " + rank.tracks[place->track].name : rank.name);
  facts.emplace_back("start", format_duration(view.span_of(ref).start_ns - origin_ns));
  facts.emplace_back("duration",
                     format_duration(own.length_ns()) +
                         (label.phase == model::Phase::kUnfinishedSlice ? ", unfinished" : ""));
  if (rank.kind_of(ref.event) == timeline::Kind::kCommunication) {
    facts.emplace_back("exposed", format_duration(rank.exposed.covered_ns(own)));
    const timeline::Landmarks& landmarks = view.landmarks();
    const auto waiting_ns = landmarks.has_waiting ? landmarks.waiting[ref.rank].covered_ns(own) : 0;
    if (waiting_ns > 0) facts.emplace_back("rank waiting", format_duration(waiting_ns));
  }
  if (!label.category.empty()) facts.emplace_back("category", printable(label.category));
}

void add_event(const View& view, EventRef ref, Details& details) {
  const timeline::Timeline& timeline = view.document().timeline;
  const analysis::RankView& rank = *timeline.ranks[ref.rank].view;
  const std::int64_t duration_ns = rank.events.duration_ns[ref.event];
  const timeline::Kind kind = timeline.kind_of(ref);
  const std::string& name = timeline.look_of(ref).name;
  const bool stands_alone = details.title.empty();
  if (stands_alone) {
    details.title = name;
    details.summary = fmt::format("{}, {}", kind_name(kind), format_duration(duration_ns));
  } else {
    details.facts.emplace_back("selected", name);
  }
  add_event_facts(view, ref, view.landmarks().origin_ns, details.facts);
  add_launch(view, ref, details.facts);
  details.args = analysis::list_args(rank.events, ref.event);
  if (stands_alone && (kind == timeline::Kind::kCopy || kind == timeline::Kind::kCommunication)) {
    add_copy_rate(details, duration_ns);
  }
  const std::string full_name = printable(rank.label_of(ref.event).name);
  if (full_name != name) details.facts.emplace_back("full name", full_name);
}

std::string describe_clock(const analysis::RankCalls& rank) {
  if (!rank.clock_error_ns) return "as recorded; nothing ties it to the others";
  std::string moved = rank.clock_offset_ns == 0
                          ? "as recorded"
                          : "moved by " + format_duration(rank.clock_offset_ns);
  if (*rank.clock_error_ns == 0) return moved;
  return moved + ", good to " + format_duration(*rank.clock_error_ns);
}

Details describe_rank(const View& view, std::size_t index) {
  const timeline::IndexedRank& rank = view.document().timeline.ranks[index];
  const timeline::Landmarks& landmarks = view.landmarks();
  const analysis::Interval window = landmarks.on_own_clock(index, view.viewport().window());
  const analysis::RankFigures figures = rank.overlap_in(window);
  Details hover = {rank.name + ", in view",
                   "",
                   {{"compute", format_duration(figures.compute_ns)},
                    {"communication", timeline::describe_overlap(figures)},
                    {"exposed", format_duration(figures.exposed_comm_ns())}}};
  if (landmarks.has_waiting) {
    hover.facts.emplace_back("waiting",
                             format_duration(landmarks.waiting[index].covered_ns(window)));
  }
  hover.facts.emplace_back("measured on", analysis::basis_name(rank.view->basis));
  if (landmarks.collectives != nullptr && landmarks.offsets_ns.size() > 1) {
    hover.facts.emplace_back("clock", describe_clock(landmarks.collectives->ranks[index]));
  }
  return hover;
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

void add_range_figures(const timeline::Landmarks& landmarks, analysis::Interval range,
                       Details& details) {
  const timeline::OverlapSum sum = landmarks.sum_overlap(range);
  details.title = "Range of " + format_duration(range.length_ns());
  details.summary = fmt::format(
      "from {} to {}{}", format_duration(range.start_ns - landmarks.origin_ns),
      format_duration(range.end_ns - landmarks.origin_ns),
      sum.ranks > 1 ? fmt::format("; means over {} ranks, but kernels are summed", sum.ranks) : "");
  if (sum.ranks == 0) return;
  const auto add = [&](const char* name, double sum_ns) {
    const double mean_ns = sum_ns / static_cast<double>(sum.ranks);
    details.facts.emplace_back(
        name, fmt::format("{} ({} of the range)", format_duration(std::llround(mean_ns)),
                          analysis::percent_text(mean_ns, static_cast<double>(range.length_ns()))));
  };
  add("compute", sum.compute_ns);
  add("communication", sum.comm_ns);
  add("exposed", sum.exposed_ns);
  if (sum.comm_ns > 0) {
    details.facts.emplace_back(
        "overlap",
        analysis::percent_text(sum.comm_ns - sum.exposed_ns, sum.comm_ns) + " of communication");
  }
  if (sum.ranks > 1 && sum.most_exposed_ns > 0) {
    details.facts.emplace_back("most exposed",
                               landmarks.timeline->ranks[sum.most_exposed_rank].name + ", " +
                                   format_duration(sum.most_exposed_ns));
  }
}

/// analysis::total_kernels() needs each rank's activity, of which the viewer keeps only its index.
void add_range_kernels(const View& view, analysis::Interval range, Details& details) {
  const Document& document = view.document();
  std::unordered_map<model::LabelId, std::size_t> rows;
  std::vector<analysis::KernelTotal> totals;
  std::vector<std::int64_t> longest_ns;
  for (const timeline::IndexedRank& rank : document.timeline.ranks) {
    const analysis::RankView& own = *rank.view;
    const analysis::Interval window = view.landmarks().on_own_clock(own.index, range);
    for (model::EventId event = 0; event < own.work.size(); ++event) {
      const analysis::Work work = own.work[event];
      if (work == analysis::Work::kNone || !own.time_of(event).touches(window)) continue;
      const analysis::Interval part = own.time_of(event).clipped_to(window);
      const auto [row, is_new] = rows.try_emplace(own.events.label[event], totals.size());
      if (is_new) {
        totals.push_back({own.events.label[event], work});
        longest_ns.push_back(-1);
        details.events.emplace_back();
      }
      analysis::KernelTotal& total = totals[row->second];
      ++total.calls;
      total.total_ns += part.length_ns();
      if (work == analysis::Work::kCommunication) total.exposed_ns += rank.exposed.covered_ns(part);
      if (part.length_ns() <= longest_ns[row->second]) continue;
      longest_ns[row->second] = part.length_ns();
      details.events[row->second] = {own.index, event};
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
    add_range_figures(view.landmarks(), *selection.range, details);
    if (with_kernels) add_range_kernels(view, *selection.range, details);
  }
  if (selection.collective) add_collective(view.document(), *selection.collective, details);
  if (selection.event) add_event(view, *selection.event, details);
  return details;
}

Details describe_hit(const View& view, const timeline::Hit& hit) {
  if (!hit.event) {
    return hit.row.kind == timeline::RowKind::kStrip ? describe_rank(view, hit.row.rank)
                                                     : Details();
  }
  const timeline::Timeline& timeline = view.document().timeline;
  const EventRef event = {static_cast<std::uint32_t>(hit.row.rank), *hit.event};
  Details hover = {
      timeline.look_of(event).name, "", {{"kind", kind_name(timeline.kind_of(event))}}};
  add_event_facts(view, event, view.viewport().origin_ns, hover.facts);
  return hover;
}

}  // namespace weft::gui
