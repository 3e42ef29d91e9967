#pragma once

#include "gui/state/document.h"
#include "profiler/timeline/hang/picture.h"

namespace weft::gui {

/// A hang's picture, and what is selected in it. Places count from the picture's top left corner.
class HangView {
 public:
  /// The document must have a diagnosis.
  explicit HangView(std::shared_ptr<const Document> document) : document_(std::move(document)) {}

  const hang::Diagnosis& diagnosis() const { return *document_->diagnosis; }

  /// It is laid out again only if the canvas has another width or theme.
  const timeline::HangPicture& lay_out(const timeline::Canvas& canvas);

  /// These two are null if there is none, and last until the next lay_out().
  const timeline::HangItem* item_at(float x, float y) const;
  const timeline::HangItem* selected() const;
  /// Null selects nothing.
  void select(const timeline::HangItem* item);

  /// To paint over the picture: it outlines the selection, and fades what has none of its ranks.
  const timeline::Scene& highlight() const { return highlight_; }

 private:
  std::shared_ptr<const Document> document_;
  timeline::Canvas canvas_;
  timeline::HangPicture picture_;
  std::optional<std::size_t> selected_;
  timeline::Scene highlight_;
};

}  // namespace weft::gui
