#include "gui/serve/link.h"

#include <fmt/format.h>
#include <strings.h>

#include <climits>

namespace weft::serve {
namespace {

/// The field of a slider. The last one scales the events that "name" matches.
std::string lever_field(std::size_t lever) {
  return lever < gui::Levers::kKinds.size() ? gui::Levers::kKinds.at(lever) : "named";
}

constexpr std::array kSwitchFields = {std::pair("only_rank", &gui::Levers::only_rank),
                                      std::pair("like_peers", &gui::Levers::like_peers),
                                      std::pair("no_host_syncs", &gui::Levers::no_host_syncs)};

void add_levers(const gui::Levers& levers, Fields& link) {
  for (std::size_t i = 0; i < levers.factors.size(); ++i) {
    const float factor = levers.factors.at(i);
    if (factor != 1) link[lever_field(i)] = fmt::format("{}", factor);
  }
  if (levers.factors.back() != 1) link["name"] = levers.pattern;
  for (const auto& [name, is_on] : kSwitchFields) {
    if (levers.*is_on) link[name] = "1";
  }
  if (levers.rank && (levers.only_rank || levers.like_peers)) {
    link["rank"] = std::to_string(*levers.rank);
  }
}

void add_view(const gui::View& view, Fields& link) {
  const auto time_text = [&](analysis::Interval time) {
    time = time.moved_by(-view.landmarks().origin_ns);
    return fmt::format("{}:{}", time.start_ns, time.end_ns);
  };
  if (view.viewport() != default_viewport(view.landmarks())) {
    link["window"] = time_text(view.viewport().window());
  }
  const gui::Selection& selection = view.selection();
  if (selection.event) {
    link["event"] = fmt::format("{}:{}", selection.event->rank, selection.event->event);
  } else if (selection.collective) {
    link["collective"] = std::to_string(*selection.collective);
  } else if (selection.range) {
    link["range"] = time_text(*selection.range);
  }
  const gui::RowStack& stack = view.stack();
  if (stack.scroll_y() > 0) link["scroll"] = fmt::format("{:.0f}", stack.scroll_y());
  if (!stack.is_arranged_by_user()) return;
  // A digit for each rank's Detail, without the folded ranks at the end.
  std::string& rows = link["rows"];
  for (const timeline::Detail detail : stack.arrangement().details) {
    rows += std::to_string(static_cast<int>(detail));
  }
  rows.resize(std::max<std::size_t>(rows.find_last_not_of('0') + 1, 1));
}

}  // namespace

Fields link_to(gui::App& app) {
  gui::Session& session = app.session;
  if (session.source().empty()) return {};
  Fields link = {{"run", session.source()}};
  if (!session.ranks().empty()) link["ranks"] = session.ranks();
  if (app.view() == nullptr) return link;
  add_view(session.open_view(), link);
  add_levers(session.what_if().levers, link);
  if (!session.other_source().empty()) {
    const gui::Comparison* comparison = session.comparison();
    const bool is_before = comparison != nullptr && comparison->other_side() == gui::Side::kBefore;
    link[is_before ? "before" : "after"] = session.other_source();
  }
  if (session.tab != gui::Tab::kFindings || session.hang() != nullptr) {
    link["tab"] = gui::kTabNames.at(static_cast<std::size_t>(session.tab));
  }
  if (session.lights_path) link["path"] = "1";
  const gui::Inspector& inspector = session.inspector();
  if (const auto finding = inspector.shown_finding())
    link["finding"] = std::to_string(*finding + 1);
  if (inspector.why.is_asked) link["why"] = "1";
  if (!inspector.search.typed().empty()) link["search"] = inspector.search.typed();
  return link;
}

LinkFollower::LinkFollower(gui::App& app, Fields link) : app_(&app), link_(std::move(link)) {
  if (!field("run").empty()) app.session.open(field("run"), field("ranks"));
}

std::string LinkFollower::field(const std::string& name) const {
  const auto found = link_.find(name);
  return found != link_.end() ? found->second : "";
}

void LinkFollower::leave_out(const std::string& name) {
  app_->message = {"The link's " + name + " does not fit this run, and was left out.", true};
}

std::vector<std::int64_t> LinkFollower::numbers(const std::string& name, std::size_t count,
                                                std::int64_t least, std::int64_t most) {
  std::vector<std::int64_t> found = parse_numbers(field(name), ':', count, least, most);
  if (found.empty() && link_.contains(name)) leave_out(name);
  return found;
}

std::optional<analysis::Interval> LinkFollower::time(const std::string& name) {
  constexpr std::int64_t kFarthestNs = 1LL << 56;  // Two years, which no sum overflows with.
  const std::vector<std::int64_t> ends = numbers(name, 2, -kFarthestNs, kFarthestNs);
  if (ends.empty()) return std::nullopt;
  if (ends[0] > ends[1]) {
    leave_out(name);
    return std::nullopt;
  }
  const std::int64_t origin_ns = app_->session.open_view().landmarks().origin_ns;
  return analysis::Interval{ends[0], ends[1]}.moved_by(origin_ns);
}

void LinkFollower::start_second_timeline() {
  gui::Session& session = app_->session;
  if (session.comparison() != nullptr) session.toggle_comparison();
  for (const auto& [name, side] :
       {std::pair("before", gui::Side::kBefore), std::pair("after", gui::Side::kAfter)}) {
    if (field(name).empty()) continue;
    const bool is_same_run = field(name) == session.source() && session.can_compare_forms();
    return is_same_run ? session.compare_forms() : session.compare_with(field(name), side);
  }
  gui::Levers levers = {.pattern = field("name")};
  for (std::size_t i = 0; i < levers.factors.size(); ++i) {
    if (!link_.contains(lever_field(i))) continue;
    const analysis::Scale scale =
        analysis::parse_scale(lever_field(i) + '=' + field(lever_field(i)));
    levers.factors.at(i) = static_cast<float>(scale.factor);
  }
  for (const auto& [name, is_on] : kSwitchFields) levers.*is_on = link_.contains(name);
  for (const std::int64_t rank : numbers("rank", 1, 0, INT_MAX)) levers.rank = rank;
  session.what_if().levers = levers;
}

void LinkFollower::select(gui::View& view) {
  view.clear_selection();
  const std::vector<model::Rank>& ranks = view.document().run.ranks;
  if (const auto event = numbers("event", 2, 0, UINT32_MAX); !event.empty()) {
    const auto rank = static_cast<std::uint32_t>(event[0]);
    const auto id = static_cast<model::EventId>(event[1]);
    if (rank >= ranks.size() || id >= ranks[rank].events.size()) return leave_out("event");
    view.select_event({rank, id});
  }
  for (const std::int64_t collective : numbers("collective", 1, 0, UINT32_MAX)) {
    view.select_collective(collective);
    if (!view.selection().collective) leave_out("collective");
  }
  if (const auto range = time("range")) view.select_range(*range);
}

void LinkFollower::arrange_rows(gui::View& view) {
  if (const std::string rows = field("rows"); !rows.empty()) {
    timeline::Arrangement arrangement = view.stack().arrangement();
    std::vector<timeline::Detail>& details = arrangement.details;
    if (rows.size() > details.size() || rows.find_first_not_of("012") != std::string::npos) {
      return leave_out("rows");
    }
    for (std::size_t i = 0; i < details.size(); ++i) {
      details[i] = static_cast<timeline::Detail>(i < rows.size() ? rows[i] - '0' : 0);
    }
    view.stack().arrange_like(arrangement);
  }
  const std::vector<std::int64_t> scroll = numbers("scroll", 1, 0, INT_MAX);
  view.stack().scroll(static_cast<float>(scroll.empty() ? 0 : scroll[0]) - view.stack().scroll_y());
}

void LinkFollower::show_place() {
  gui::Session& session = app_->session;
  gui::View& view = session.open_view();
  const analysis::Report* report = app_->view()->document().report();
  const auto finding =
      numbers("finding", 1, 1, report != nullptr ? std::ssize(report->findings) : 0);
  if (!finding.empty()) session.inspector().show_finding(finding[0] - 1);
  if (const auto window = time("window")) {
    view.zoom_to(*window);
  } else if (session.comparison() == nullptr && finding.empty()) {
    view.fit();
  }
  select(view);
  arrange_rows(view);
  session.lights_path = link_.contains("path");
  session.inspector().why.is_asked = link_.contains("why");
  session.inspector().search.type(*app_->view(), field("search"));
  if (!link_.contains("tab")) return;
  const auto* tab = std::ranges::find_if(gui::kTabNames, [&](const char* name) {
    return strcasecmp(name, field("tab").c_str()) == 0;
  });
  if (tab == gui::kTabNames.end()) return leave_out("tab");
  session.show_tab(static_cast<gui::Tab>(tab - gui::kTabNames.begin()));
}

bool LinkFollower::advance() {
  gui::Session& session = app_->session;
  if (session.source() != field("run")) return true;
  if (app_->view() == nullptr) return session.loader() == nullptr;
  if (link_.size() == 1 + link_.count("ranks")) return true;
  // Times and rows count from the aligned clocks, which a frame takes in once they are known.
  const gui::View& view = session.open_view();
  if (view.document().is_analysing() || &view.landmarks() != &view.document().landmarks()) {
    return false;
  }
  if (!std::exchange(has_started_second_, true)) {
    app_->message.catch_error([&] { start_second_timeline(); });
  }
  if (session.is_busy()) return false;
  show_place();
  return true;
}

}  // namespace weft::serve
