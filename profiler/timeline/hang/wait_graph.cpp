// The wait-for graph in columns: the ranks at fault, those that wait for them, and so on.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <unordered_map>

#include "profiler/timeline/hang/sheet.h"

namespace weft::timeline {
namespace {

constexpr float kNodeHeight = 56;
constexpr float kNodePitch = kNodeHeight + 10;
constexpr float kNarrowestNode = 176;
constexpr float kWidestNode = 280;
constexpr float kNodeGap = 56;               // Between columns, for the arrows.
constexpr float kLoopRoom = 22;              // Left of the first column, for arrows within it.
constexpr std::size_t kMostColumnNodes = 5;  // With more, their arrows cannot be told apart.

struct WaitNode {
  std::vector<int> ranks;
  hang::Role role = hang::Role::kWaiting;
  std::optional<FoldedCall> call;  ///< Empty for blamed ranks that are in none.
  std::set<int> awaited;
  std::size_t column = 0;
  Rect rect;
};

using WaitList = std::vector<const hang::Wait*>;

/// Each wait apart if they fit; else those of one op and kind of group together, and the smallest
/// of these in the last place.
std::vector<WaitList> fold_waits(const WaitList& waits, const std::vector<int>& kinds,
                                 std::size_t most) {
  std::vector<WaitList> sets;
  std::map<std::pair<int, std::string>, std::size_t> places;
  for (const hang::Wait* wait : waits) {
    const int kind = waits.size() > most ? kinds[wait->call.group] : static_cast<int>(sets.size());
    const auto [place, is_new] = places.try_emplace({kind, wait->call.op}, sets.size());
    if (is_new) sets.emplace_back();
    sets[place->second].push_back(wait);
  }
  if (sets.size() > most) std::ranges::stable_sort(sets, std::greater(), &WaitList::size);
  for (; sets.size() > most; sets.pop_back())
    std::ranges::copy(sets.back(), std::back_inserter(sets[most - 1]));
  return sets;
}

class WaitGraph {
 public:
  WaitGraph(HangSheet& sheet, std::size_t most_columns) : sheet_(sheet) {
    const hang::Diagnosis& diagnosis = sheet.diagnosis;
    for (const hang::Rank& rank : diagnosis.ranks) ranks_[rank.rank] = &rank;
    std::map<std::pair<std::size_t, hang::Role>, WaitList> waits;
    std::set<int> in_calls;
    for (const hang::Wait& wait : diagnosis.waits) {
      const auto distance = static_cast<std::size_t>(wait.distance);
      has_further_ = has_further_ || distance >= most_columns;
      waits[{std::min(distance, most_columns - 1), ranks_.at(wait.ranks.front())->role}].push_back(
          &wait);
      in_calls.insert(wait.ranks.begin(), wait.ranks.end());
    }
    add_ranks_in_no_call(in_calls);
    const std::vector<int> kinds = group_kinds(diagnosis);
    for (const auto& [place, list] : waits) {
      for (const WaitList& set : fold_waits(list, kinds, kMostColumnNodes))
        add_node(place.first, place.second, set);
    }
    for (std::size_t node = 0; node < nodes_.size(); ++node) {
      for (const int rank : nodes_[node].ranks) node_of_[rank] = node;
      column_count_ = std::max(column_count_, nodes_[node].column + 1);
    }
  }

  void draw() {
    place_nodes();
    for (const WaitNode& node : nodes_) draw_node(node);
    for (std::size_t from = 0; from < nodes_.size(); ++from) {
      for (const std::size_t to : targets_of(from)) draw_edge(from, to);
    }
  }

 private:
  /// Those that are blamed, and any others at which a chain of waits ends.
  void add_ranks_in_no_call(const std::set<int>& in_calls) {
    std::set<int> awaited;
    for (const hang::Wait& wait : sheet_.diagnosis.waits)
      awaited.insert(wait.awaited.begin(), wait.awaited.end());
    std::map<std::pair<hang::Role, bool>, std::vector<int>> sets;
    for (const hang::Rank& rank : sheet_.diagnosis.ranks) {
      if (!in_calls.contains(rank.rank) && (is_blamed(rank.role) || awaited.contains(rank.rank)))
        sets[{rank.role, rank.has_evidence}].push_back(rank.rank);
    }
    for (const auto& [key, ranks] : sets) {
      if (!is_blamed(key.first) || ranks.size() >= kMostColumnNodes) {
        nodes_.push_back({ranks, key.first});
      } else {
        for (const int rank : ranks) nodes_.push_back({{rank}, key.first});
      }
    }
  }

  void add_node(std::size_t column, hang::Role role, const WaitList& waits) {
    FoldedCall call(waits.front()->call);
    WaitNode node = {.role = role, .column = column};
    for (const hang::Wait* wait : waits) {
      call.add(wait->call);
      node.ranks.insert(node.ranks.end(), wait->ranks.begin(), wait->ranks.end());
      node.awaited.insert(wait->awaited.begin(), wait->awaited.end());
    }
    std::ranges::sort(node.ranks);
    node.call = std::move(call);
    nodes_.push_back(std::move(node));
  }

  /// All that a blamed rank waits for, since that closes a circle. For the others only the step
  /// towards the fault: in a large job everyone waits for nearly everyone.
  std::set<std::size_t> targets_of(std::size_t from) const {
    const WaitNode& node = nodes_[from];
    std::set<std::size_t> targets;
    for (const int rank : node.awaited) {
      const auto found = node_of_.find(rank);
      if (found == node_of_.end() || found->second == from) continue;
      const WaitNode& target = nodes_[found->second];
      // A rank that differs from the others in its call does not wait for them.
      const bool closes_circle = node.column == 0 && !(node.call && target.call &&
                                                       node.call->is_same_collective(*target.call));
      if (closes_circle || target.column + 1 == node.column) targets.insert(found->second);
    }
    return targets;
  }

  /// The mean height of what a node waits for. Ordering by it keeps arrows from crossing.
  float height_of_targets(std::size_t node) const {
    const std::set<std::size_t> targets = targets_of(node);
    float sum = 0;
    for (const std::size_t target : targets) sum += nodes_[target].rect.top;
    return targets.empty() ? 0 : sum / static_cast<float>(targets.size());
  }

  std::string heading_of(std::size_t column) const {
    if (column == 0) return "The waits end at";
    if (column == 1 && !(has_further_ && column_count_ == 2)) return "Waiting directly";
    return fmt::format("{} steps away{}", column,
                       has_further_ && column + 1 == column_count_ ? ", or more" : "");
  }

  void place_nodes() {
    std::vector<std::vector<std::size_t>> columns(column_count_);
    bool has_loop = false;
    for (std::size_t node = 0; node < nodes_.size(); ++node) {
      columns[nodes_[node].column].push_back(node);
      for (const std::size_t target : targets_of(node))
        has_loop = has_loop || nodes_[target].column == nodes_[node].column;
    }
    const Rect& area = sheet_.canvas.area;
    const float left = area.left + (has_loop ? kLoopRoom : 0);
    const auto count = static_cast<float>(column_count_);
    const float width =
        std::min(std::floor((area.right - left - kNodeGap * (count - 1)) / count), kWidestNode);
    const float gap = std::min(
        std::floor((area.right - left - width * count) / std::max(count - 1, 1.0F)), 2 * kNodeGap);
    const std::size_t tallest =
        std::ranges::max(columns, {}, &std::vector<std::size_t>::size).size();
    top_ = sheet_.picture.bottom + 28;
    for (std::size_t column = 0; column < column_count_; ++column) {
      std::vector<std::size_t>& shown = columns[column];
      if (column > 0)
        std::ranges::stable_sort(shown, {}, [&](auto node) { return height_of_targets(node); });
      const float x = left + static_cast<float>(column) * (width + gap);
      float y = top_ + static_cast<float>(tallest - shown.size()) * kNodePitch / 2;
      if (!shown.empty()) {
        sheet_.add_text(x, top_ - 19, width, heading_of(column), sheet_.canvas.theme.muted_text);
      }
      for (const std::size_t node : shown) {
        nodes_[node].rect = {x, y, x + width, y + kNodeHeight};
        y += kNodePitch;
      }
    }
    sheet_.picture.bottom = top_ + static_cast<float>(tallest - 1) * kNodePitch + kNodeHeight;
  }

  void draw_node(const WaitNode& node) {
    const Theme& theme = sheet_.canvas.theme;
    const bool blamed = is_blamed(node.role);
    sheet_.add_card(node.rect,
                    {sheet_.color_of(node.role), blamed ? 0.22F : 0.2F, blamed ? 2.0F : 1.0F});
    const float x = node.rect.left + kCardPadding;
    const float y = node.rect.top + 12;
    const float width = node.rect.width() - 2 * kCardPadding;
    const bool has_evidence = ranks_.at(node.ranks.front())->has_evidence;
    const std::string role = HangSheet::role_text(node.role, has_evidence);
    const std::string doing = node.call ? node.call->name().text() : role;
    float room = width;
    if (blamed && node.call) {
      sheet_.picture.scene.texts.push_back(
          {x + width, y, role, theme.alert_text, Font::kSmall, Align::kRight});
      room -= sheet_.canvas.measure(role, Font::kSmall) + kCardPadding;
    }
    sheet_.add_text(x, y, room, sheet_.ranks_label(node.ranks, room), theme.text, Font::kBold);
    sheet_.add_text(x, y + kCardLineHeight, width, doing,
                    blamed && !node.call ? theme.alert_text : theme.text);
    Phrase where = {has_evidence ? "in no call" : ""};
    if (node.call) (where = node.call->group(sheet_.diagnosis)).start.insert(0, "in ");
    sheet_.add_phrase(x, y + 2 * kCardLineHeight, width, where, theme.muted_text);
    HangItem& item =
        sheet_.add_item(node.rect, node.ranks, doing, node.call ? &*node.call : nullptr);
    if (!node.awaited.empty())
      item.facts.emplace_back("Waits for",
                              listed_ranks({node.awaited.begin(), node.awaited.end()}));
  }

  void draw_edge(std::size_t from_node, std::size_t to_node) {
    const WaitNode& from = nodes_[from_node];
    const WaitNode& to = nodes_[to_node];
    const Rect& a = from.rect;
    const Rect& b = to.rect;
    const float a_y = a.top + kNodeHeight / 2;
    const float b_y = b.top + kNodeHeight / 2;
    if (from.column > to.column) {
      // Arrows from above and below end apart, so that their heads stay clear.
      const float spread = std::clamp((a_y - b_y) / kNodePitch * 7, -12.0F, 20.0F);
      return draw_arrow({{a.left, a_y}, {b.right + 2, b_y + spread}},
                        sheet_.canvas.theme.muted_text);
    }
    const Color color = sheet_.color_of(from.role);
    if (from.column == to.column) {
      const float side = a_y < b_y ? 8 : -8;  // The way back runs around the way there.
      const float x = a.left - 16 + side / 2;
      return draw_arrow(
          {{a.left, a_y + side}, {x, a_y + side}, {x, b_y - side}, {b.left - 2, b_y - side}},
          color);
    }
    const float out_y = a.top + 8;
    const float in_y = b.top + 8;
    if (to.column == 1) return draw_arrow({{a.right, out_y}, {b.left - 2, in_y}}, color);
    const float out_x = a.right + 14;
    const float in_x = b.left - 18;
    const float over_y = top_ - 7;
    draw_arrow({{a.right, out_y},
                {out_x, out_y},
                {out_x, over_y},
                {in_x, over_y},
                {in_x, in_y},
                {b.left - 2, in_y}},
               color);
  }

  void draw_arrow(const std::vector<std::pair<float, float>>& points, Color color) {
    constexpr float kHeadLength = 8;
    constexpr float kHeadAngle = 0.45F;
    std::vector<Line>& lines = sheet_.picture.scene.lines;
    for (std::size_t i = 1; i < points.size(); ++i) {
      lines.push_back(
          {points[i - 1].first, points[i - 1].second, points[i].first, points[i].second, color});
    }
    const Line last = lines.back();
    const float back = std::atan2(last.from_y - last.to_y, last.from_x - last.to_x);
    for (const float angle : {back - kHeadAngle, back + kHeadAngle}) {
      lines.push_back({last.to_x, last.to_y, last.to_x + kHeadLength * std::cos(angle),
                       last.to_y + kHeadLength * std::sin(angle), color});
    }
  }

  HangSheet& sheet_;
  std::unordered_map<int, const hang::Rank*> ranks_;
  std::vector<WaitNode> nodes_;
  std::unordered_map<int, std::size_t> node_of_;  // By rank.
  std::size_t column_count_ = 1;
  bool has_further_ = false;  // The last column also holds all that lie beyond it.
  float top_ = 0;
};

}  // namespace

void lay_out_wait_graph(HangSheet& sheet) {
  if (sheet.diagnosis.waits.empty()) return;
  sheet.add_section("Who waits for whom",
                    "An arrow leads from ranks that are stuck in a call to ranks that it lacks.");
  const float room = sheet.canvas.area.width() - kLoopRoom + kNodeGap;
  const auto columns = static_cast<std::size_t>(std::max(room / (kNarrowestNode + kNodeGap), 2.0F));
  WaitGraph(sheet, columns).draw();
}

}  // namespace weft::timeline
