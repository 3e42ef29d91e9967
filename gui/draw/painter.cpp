#include "gui/draw/painter.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "gui/draw/imgui_compat.h"

namespace weft::gui {
namespace {

/// Adds filled quads to a draw list, which nothing else may touch meanwhile. A frame has tens of
/// thousands, and ImGui's own calls would make room for each on its own.
class QuadWriter {
 public:
  explicit QuadWriter(ImDrawList& list) : list_(&list) {}
  QuadWriter(const QuadWriter&) = delete;
  QuadWriter& operator=(const QuadWriter&) = delete;
  ~QuadWriter() { list_->PrimUnreserve(6 * room_, 4 * room_); }

  void add(const std::array<ImVec2, 4>& corners, std::uint32_t color) {
    constexpr int kQuadsAtOnce = 256;
    if (room_ == 0) {
      room_ = kQuadsAtOnce;
      list_->PrimReserve(6 * room_, 4 * room_);
    }
    --room_;
    const unsigned first = list_->_VtxCurrentIdx;
    for (const unsigned corner : {0, 1, 2, 0, 2, 3}) {
      list_->PrimWriteIdx(static_cast<ImDrawIdx>(first + corner));
    }
    for (const ImVec2& corner : corners) list_->PrimWriteVtx(corner, uv_, color);
  }

 private:
  ImDrawList* list_;
  ImVec2 uv_ = ImGui::GetFontTexUvWhitePixel();
  int room_ = 0;
};

/// The lines x + y = n * kHatchPitch, so that neighbouring boxes share one pattern.
void paint_hatching(const timeline::Box& box, QuadWriter& quads) {
  constexpr float kThickness = 1.2F;
  const Rect& rect = box.rect;
  Color color = timeline::kHatchColor;
  color.alpha = static_cast<std::uint8_t>(color.alpha * box.color.alpha / 255);
  const auto first = static_cast<int>(std::ceil((rect.left + rect.top) / timeline::kHatchPitch));
  for (int line = first;; ++line) {
    const float sum = static_cast<float>(line) * timeline::kHatchPitch;
    const float left = std::max(rect.left, sum + kThickness - rect.bottom);
    const float right = std::min(rect.right, sum - rect.top);
    if (left >= rect.right) return;
    quads.add({{{left, sum - left},
                {right, sum - right},
                {right, sum - right + kThickness},
                {left, sum - left + kThickness}}},
              packed(color));
  }
}

void paint_boxes(const std::vector<timeline::Box>& boxes, ImDrawList& list) {
  QuadWriter quads(list);
  for (const timeline::Box& box : boxes) {
    const auto [left, top, right, bottom] = box.rect;
    quads.add({{{left, top}, {right, top}, {right, bottom}, {left, bottom}}}, packed(box.color));
    if (box.hatched) paint_hatching(box, quads);
  }
}

void paint_arrow(const timeline::Line& arrow, ImDrawList& list) {
  constexpr float kHead = 7;
  const float length = std::hypot(arrow.to_x - arrow.from_x, arrow.to_y - arrow.from_y);
  if (length < 1) return;
  const float dx = (arrow.to_x - arrow.from_x) / length * kHead;
  const float dy = (arrow.to_y - arrow.from_y) / length * kHead;
  const ImVec2 neck = {arrow.to_x - dx, arrow.to_y - dy};
  const std::uint32_t color = packed(arrow.color);
  list.AddCircleFilled({arrow.from_x + 0.5F, arrow.from_y + 0.5F}, 2.5F, color);
  list.AddLine({arrow.from_x, arrow.from_y}, neck, color, timeline::kLineWidth);
  list.AddTriangleFilled({arrow.to_x + 0.5F, arrow.to_y + 0.5F},
                         {neck.x - dy / 2 + 0.5F, neck.y + dx / 2 + 0.5F},
                         {neck.x + dy / 2 + 0.5F, neck.y - dx / 2 + 0.5F}, color);
}

void paint_text(const timeline::Text& text, ImDrawList& list) {
  ImFont* font = font_for(text.font);
  const float size = compat::size_of(*font);
  float x = text.x;
  if (text.align == timeline::Align::kCenter) x -= text_width(text.text, text.font) / 2;
  if (text.align == timeline::Align::kRight) x -= text_width(text.text, text.font);
  list.AddText(font, size, {std::round(x), std::floor(text.middle_y - size / 2) - 1},
               packed(text.color), text.text.c_str());
}

}  // namespace

std::uint32_t packed(Color color) {
  return IM_COL32(color.rgb >> 16, (color.rgb >> 8) & 0xFF, color.rgb & 0xFF, color.alpha);
}

void reserve_quads(int count) {
  ImDrawList& list = *ImGui::GetWindowDrawList();
  list.VtxBuffer.reserve(4 * count);
  list.IdxBuffer.reserve(6 * count);
  list.PrimReserve(0, 0);  // The buffers may have moved, and ImGui keeps pointers into them.
}

void paint(const Scene& scene, const Rect& clip) {
  ImDrawList& list = *ImGui::GetWindowDrawList();
  list.PushClipRect({clip.left, clip.top}, {clip.right, clip.bottom}, true);
  paint_boxes(scene.boxes, list);
  for (const timeline::Text& text : scene.texts) paint_text(text, list);
  for (const timeline::Line& line : scene.lines) {
    list.AddLine({line.from_x, line.from_y}, {line.to_x, line.to_y}, packed(line.color),
                 timeline::kLineWidth);
  }
  for (const timeline::Marker& marker : scene.markers) {
    list.AddNgonFilled({marker.x, marker.y}, marker.radius, packed(marker.color), marker.corners);
  }
  for (const timeline::Line& arrow : scene.arrows) paint_arrow(arrow, list);
  list.PopClipRect();
}

void begin_panel(const char* name, const Rect& area, Color background, float padding) {
  ImGui::SetNextWindowPos({area.left, area.top});
  ImGui::SetNextWindowSize({area.width(), area.height()});
  ImGui::PushStyleColor(ImGuiCol_WindowBg, packed(background));
  ImGui::PushStyleVar(ImGuiStyleVar_WindowPadding, {padding, padding});
  ImGui::Begin(name, nullptr,
               ImGuiWindowFlags_NoTitleBar | ImGuiWindowFlags_NoResize | ImGuiWindowFlags_NoMove);
  ImGui::PopStyleVar();
  ImGui::PopStyleColor();
}

void put_text(const std::string& text, Color color, Font font, float wrap_x) {
  compat::push_font(font_for(font));
  ImGui::PushStyleColor(ImGuiCol_Text, packed(color));
  ImGui::PushTextWrapPos(wrap_x);
  ImGui::TextUnformatted(text.c_str());
  ImGui::PopTextWrapPos();
  ImGui::PopStyleColor();
  ImGui::PopFont();
}

}  // namespace weft::gui
