#pragma once

#include "gui/state/document.h"

namespace weft::gui {

/// Ranks of a map to open, and the step or the finding to start at.
struct MapChoice {
  std::vector<std::size_t> ranks;
  std::optional<std::size_t> step;
  std::string text;  ///< Printable lines about them.
  timeline::Rect rect;
  std::optional<std::size_t> finding;
  bool is_all = false;  ///< Every rank, whatever that takes.
};

/// A large run as ranks against steps, with its odd ranks and its findings below.
class MapView {
 public:
  /// The document must have a map.
  explicit MapView(std::shared_ptr<const Document> document) : document_(std::move(document)) {}

  const source::RunMap& map() const { return *document_->map; }

  /// It is laid out again only if the canvas has another area or theme.
  const timeline::Scene& lay_out(const timeline::Canvas& canvas);

  /// What a click there would open, in the last layout.
  std::optional<MapChoice> choice_at(float x, float y) const;
  /// What a drag across the cells would.
  MapChoice choice_between(float from_x, float to_x) const;
  const timeline::Rect& cells() const { return cells_; }

 private:
  /// Where ranks or steps are too many for the room, neighbours share a cell.
  struct Axis {
    std::size_t size = 0;
    std::size_t parts = 1;
    float start = 0;
    float length = 0;

    std::size_t first_in(std::size_t part) const { return part * size / parts; }
    float edge(std::size_t part) const;
    std::size_t part_at(float place) const;
  };

  /// The rank and the step that deviate most, of those that share a cell.
  std::pair<std::size_t, std::size_t> most_unusual(std::size_t column, std::size_t row) const;
  void add_text(float x, float y, float right, std::string_view text, timeline::Color color,
                timeline::Font font = timeline::Font::kSmall);
  /// Returns where the next may start.
  float add_button(float x, float y, const std::string& label, MapChoice choice);
  void add_heading(double full_deviation);
  void add_cells(double full_deviation);
  void add_steps();
  void add_rank_axis();
  void add_odd_ranks(float y);
  void add_findings(float y);

  std::shared_ptr<const Document> document_;
  timeline::Canvas canvas_;
  timeline::Scene scene_;
  timeline::Rect cells_;
  Axis ranks_;
  Axis steps_;
  std::vector<MapChoice> choices_;  // Those below the cells.
};

}  // namespace weft::gui
