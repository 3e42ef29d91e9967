#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "gui/state/document.h"
#include "profiler/timeline/layout.h"

namespace weft::gui {

/// One look at a document: the time in view, the open rows and the scroll, and the actions that
/// change them. Fractions are of the plot's width.
class View {
 public:
  explicit View(std::shared_ptr<const Document> document);

  const Document& document() const { return *document_; }
  const timeline::Viewport& viewport() const { return viewport_; }
  const std::vector<timeline::Row>& rows() const { return rows_; }
  float scroll_y() const { return scroll_y_; }

  /// The room for rows. The first call also chooses which ranks start open.
  void set_height(float height);
  void scroll(float pixels);
  /// Opens or folds what a strip or a heading holds.
  void toggle(const timeline::Row& row);

  void zoom(double factor, double fraction);
  void pan(double fraction);
  /// These two are jumps, which go_back() undoes.
  void zoom_to(analysis::Interval window);
  void fit();
  void go_back();

 private:
  void show(const timeline::Viewport& viewport);
  void restack();

  std::shared_ptr<const Document> document_;
  timeline::Viewport viewport_;
  std::vector<timeline::Viewport> before_jumps_;
  std::vector<timeline::Detail> details_;
  std::vector<timeline::Row> rows_;
  float height_ = 0;
  float scroll_y_ = 0;
};

}  // namespace weft::gui
