#include "gui/state/session/hang_view.h"

#include <algorithm>

#include "profiler/timeline/layout/overlay.h"

namespace weft::gui {

const timeline::HangPicture& HangView::lay_out(const timeline::Canvas& canvas) {
  if (canvas_.measure && canvas.area.right == canvas_.area.right &&
      canvas.theme.background == canvas_.theme.background) {
    return picture_;
  }
  const std::string before = selected_ ? selected()->text() : "";
  canvas_ = canvas;
  picture_ = timeline::lay_out_hang(diagnosis(), canvas);
  const auto same = std::ranges::find(picture_.items, before, &timeline::HangItem::text);
  select(same != picture_.items.end() ? &*same : nullptr);
  return picture_;
}

const timeline::HangItem* HangView::item_at(float x, float y) const {
  const auto found =
      std::ranges::find_if(picture_.items, [&](auto& item) { return item.rect.contains(x, y); });
  return found != picture_.items.end() ? &*found : nullptr;
}

const timeline::HangItem* HangView::selected() const {
  return selected_ ? &picture_.items[*selected_] : nullptr;
}

void HangView::select(const timeline::HangItem* item) {
  constexpr std::uint8_t kFadeAlpha = 165;
  selected_.reset();
  highlight_ = {};
  if (item == nullptr) return;
  selected_ = item - picture_.items.data();
  const auto is_selected = [&](int rank) { return std::ranges::binary_search(item->ranks, rank); };
  for (const timeline::HangItem& other : picture_.items) {
    if (std::ranges::none_of(other.ranks, is_selected))
      highlight_.boxes.push_back({other.rect, {canvas_.theme.background.rgb, kFadeAlpha}});
  }
  const auto [left, top, right, bottom] = item->rect;
  timeline::add_outline({left - 2, top - 2, right + 2, bottom + 2}, 2, canvas_.theme.text,
                        highlight_);
}

}  // namespace weft::gui
