#include "gui/serve/draw_lists.h"

#include <imgui.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <unordered_map>

namespace weft::serve {
namespace {

constexpr float kSubpixels = 16;  // The least precision that OpenGL allows a rasteriser.

void put_number(std::int32_t number, std::string& out) {
  auto rest = static_cast<std::uint32_t>(number) << 1 ^ static_cast<std::uint32_t>(number >> 31);
  for (; rest >= 128; rest >>= 7) out += static_cast<char>(rest | 128);
  out += static_cast<char>(rest);
}

/// A line may end far outside the screen.
int whole_below(float value) {
  constexpr float kFarthest = 1 << 28;
  return std::isnan(value) ? 0
                           : static_cast<int>(std::floor(std::clamp(value, -kFarthest, kFarthest)));
}

/// The first pixel whose middle is not before `edge`.
int pixel_from(float edge) { return -whole_below(0.5F - edge); }

struct PixelBox {
  int left;
  int top;
  int right;
  int bottom;
};

/// Items that share a clip rectangle, with each shape and colour spelled once.
class ChunkWriter {
 public:
  explicit ChunkWriter(const PixelBox& clip) : clip_(clip) {}

  const PixelBox& clip() const { return clip_; }
  int size() const { return items_; }

  void add(std::initializer_list<std::int32_t> shape, ImU32 color, int x, int y, int width = 0) {
    shape_.clear();
    for (const std::int32_t number : shape) put_number(number, shape_);
    const auto [known_shape, is_new_shape] = shape_ids_.try_emplace(shape_, shape_ids_.size());
    if (is_new_shape) shapes_ += shape_;
    const auto [known_color, is_new_color] = color_ids_.try_emplace(color, color_ids_.size());
    if (is_new_color) put_number(static_cast<std::int32_t>(color), colors_);
    const std::array values = {known_shape->second, known_color->second, x - x_, y - y_, width};
    for (std::size_t i = 0; i < values.size(); ++i) put_number(values.at(i), columns_.at(i));
    x_ = x + width;
    y_ = y;
    ++items_;
  }

  std::string bytes() const {
    std::string out;
    for (const int edge : {clip_.left, clip_.top, clip_.right, clip_.bottom}) put_number(edge, out);
    put_number(static_cast<int>(shape_ids_.size()), out);
    out += shapes_;
    put_number(static_cast<int>(color_ids_.size()), out);
    out += colors_;
    put_number(items_, out);
    for (const std::string& column : columns_) out += column;
    return out;
  }

 private:
  PixelBox clip_;
  std::string shape_;
  std::unordered_map<std::string, int> shape_ids_;
  std::unordered_map<ImU32, int> color_ids_;
  std::string shapes_;
  std::string colors_;
  std::array<std::string, 5> columns_;
  int items_ = 0;
  int x_ = 0;
  int y_ = 0;
};

struct Scales {
  float screen;
  ImVec2 atlas;
};

/// Whether the next two triangles are an upright rectangle of one colour, as ImGui writes those.
bool starts_with_box(std::span<const ImDrawIdx> indices, const ImDrawVert* vertices) {
  if (indices.size() < 6 || indices[3] != indices[0] || indices[4] != indices[2]) return false;
  const ImDrawVert& a = vertices[indices[0]];
  const ImDrawVert& b = vertices[indices[1]];
  const ImDrawVert& c = vertices[indices[2]];
  const ImDrawVert& d = vertices[indices[5]];
  return a.pos.y == b.pos.y && b.pos.x == c.pos.x && c.pos.y == d.pos.y && d.pos.x == a.pos.x &&
         a.pos.x <= c.pos.x && a.pos.y <= c.pos.y && a.col == b.col && a.col == c.col &&
         a.col == d.col;
}

void add_box(const ImDrawVert& from, const ImDrawVert& to, float scale, ChunkWriter& chunk) {
  const int left = std::max(pixel_from(from.pos.x * scale), chunk.clip().left);
  const int top = std::max(pixel_from(from.pos.y * scale), chunk.clip().top);
  const int right = std::min(pixel_from(to.pos.x * scale), chunk.clip().right);
  const int bottom = std::min(pixel_from(to.pos.y * scale), chunk.clip().bottom);
  if (left < right && top < bottom) chunk.add({0, bottom - top}, from.col, left, top, right - left);
}

/// Glyphs go on whole pixels, which keeps text sharp at a scale such as 1.5.
void add_glyph(const ImDrawVert& from, const ImDrawVert& to, const Scales& scales,
               ChunkWriter& chunk) {
  // Not at a half, where the floats' errors would round the letters of a word different ways.
  const auto nearest = [](float value) { return whole_below(value + 0.45F); };
  chunk.add({1, nearest((to.pos.x - from.pos.x) * scales.screen),
             nearest((to.pos.y - from.pos.y) * scales.screen), nearest(from.uv.x * scales.atlas.x),
             nearest(from.uv.y * scales.atlas.y), nearest((to.uv.x - from.uv.x) * scales.atlas.x),
             nearest((to.uv.y - from.uv.y) * scales.atlas.y)},
            from.col, nearest(from.pos.x * scales.screen), nearest(from.pos.y * scales.screen));
}

void add_triangle(const ImDrawVert& a, const ImDrawVert& b, const ImDrawVert& c, float scale,
                  ChunkWriter& chunk) {
  const int x = whole_below(a.pos.x * scale);
  const int y = whole_below(a.pos.y * scale);
  const auto offset = [&](float place, int from) {
    return whole_below((place * scale - static_cast<float>(from)) * kSubpixels + 0.5F);
  };
  chunk.add({2, offset(a.pos.x, x), offset(a.pos.y, y), offset(b.pos.x, x), offset(b.pos.y, y),
             offset(c.pos.x, x), offset(c.pos.y, y), static_cast<std::int32_t>(a.col ^ b.col),
             static_cast<std::int32_t>(a.col ^ c.col)},
            a.col, x, y);
}

void add_chunks(const ImDrawList& list, const ImDrawCmd& command, const Scales& scales,
                std::vector<std::string>& chunks) {
  // A long command is cut up, so that a change at its end does not send it all again.
  constexpr int kMostItems = 2048;
  const ImVec4 edges = command.ClipRect;
  const PixelBox clip = {whole_below(edges.x * scales.screen), whole_below(edges.y * scales.screen),
                         pixel_from(edges.z * scales.screen), pixel_from(edges.w * scales.screen)};
  const ImDrawVert* vertices = list.VtxBuffer.Data + command.VtxOffset;
  std::span<const ImDrawIdx> rest(list.IdxBuffer.Data + command.IdxOffset, command.ElemCount);
  while (!rest.empty()) {
    ChunkWriter chunk(clip);
    while (!rest.empty() && chunk.size() < kMostItems) {
      const ImDrawVert& first = vertices[rest[0]];
      const ImDrawVert& third = vertices[rest[2]];
      const bool is_box = starts_with_box(rest, vertices);
      if (!is_box) {
        add_triangle(first, vertices[rest[1]], third, scales.screen, chunk);
      } else if (first.uv.x == third.uv.x) {
        add_box(first, third, scales.screen, chunk);
      } else {
        add_glyph(first, third, scales, chunk);
      }
      rest = rest.subspan(is_box ? 6 : 3);
    }
    if (chunk.size() > 0) chunks.push_back(chunk.bytes());
  }
}

}  // namespace

std::optional<std::string> FrameEncoder::encode(const ImDrawData& lists, int atlas_width,
                                                int atlas_height) {
  const Scales scales = {lists.FramebufferScale.x,
                         {static_cast<float>(atlas_width), static_cast<float>(atlas_height)}};
  std::vector<std::string> chunks;
  for (int i = 0; i < lists.CmdListsCount; ++i) {
    const ImDrawList& list = *lists.CmdLists[i];
    for (const ImDrawCmd& command : list.CmdBuffer) add_chunks(list, command, scales, chunks);
  }
  if (chunks == chunks_) return std::nullopt;

  std::unordered_map<std::string_view, int> known;
  for (int i = 0; i < std::ssize(chunks_); ++i) known.try_emplace(chunks_[i], i);
  std::string frame;
  put_number(static_cast<int>(chunks.size()), frame);
  for (const std::string& chunk : chunks) {
    const auto found = known.find(chunk);
    put_number(found != known.end() ? found->second : -1, frame);
    if (found == known.end()) frame += chunk;
  }
  chunks_ = std::move(chunks);
  return frame;
}

}  // namespace weft::serve
