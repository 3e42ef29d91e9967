#include "profiler/export/png.h"

#include <cairo.h>
#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <ostream>

#include "profiler/export/fonts.h"
#include "weft/error.h"

namespace weft::writers {
namespace {

constexpr int kMaxPngSide = 32'767;  // Cairo's limit.

using Surface = std::unique_ptr<cairo_surface_t, decltype(&cairo_surface_destroy)>;

void require_painted(cairo_status_t status) {
  if (status == CAIRO_STATUS_SUCCESS) return;
  throw Error(ErrorCode::kSystem, fmt::format("cannot paint the PNG: {}. Export an SVG instead.",
                                              cairo_status_to_string(status)));
}

void save_surface(const Surface& surface, std::ostream& out) {
  const auto write = [](void* stream, const unsigned char* bytes, unsigned int count) {
    static_cast<std::ostream*>(stream)->write(reinterpret_cast<const char*>(bytes), count);
    return CAIRO_STATUS_SUCCESS;  // The stream remembers its own failure.
  };
  require_painted(cairo_surface_write_to_png_stream(surface.get(), write, &out));
}

class Canvas {
 public:
  Canvas(int width, int height, double scale)
      : surface_(cairo_image_surface_create(CAIRO_FORMAT_RGB24, width, height),
                 cairo_surface_destroy),
        cairo_(cairo_create(surface_.get()), cairo_destroy) {
    cairo_scale(cairo_.get(), scale, scale);
    // Unhinted, text is as wide at any scale; and a file cannot know the order of subpixels.
    cairo_font_options_t* options = cairo_font_options_create();
    cairo_font_options_set_hint_metrics(options, CAIRO_HINT_METRICS_OFF);
    cairo_font_options_set_hint_style(options, CAIRO_HINT_STYLE_NONE);
    cairo_font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY);
    cairo_set_font_options(cairo_.get(), options);
    cairo_font_options_destroy(options);
  }

  /// Leaves `font` chosen.
  float measure(std::string_view text, timeline::Font font) {
    cairo_select_font_face(
        cairo_.get(), "Inter", CAIRO_FONT_SLANT_NORMAL,
        timeline::is_bold(font) ? CAIRO_FONT_WEIGHT_BOLD : CAIRO_FONT_WEIGHT_NORMAL);
    cairo_set_font_size(cairo_.get(), timeline::font_size(font));
    cairo_text_extents_t extents{};
    cairo_text_extents(cairo_.get(), without_noncharacters(text).c_str(), &extents);
    return static_cast<float>(extents.x_advance);
  }

  void paint(const timeline::Box& box) {
    set_color(box.color);
    outline(box.rect);
    cairo_fill(cairo_.get());
    if (box.hatched) hatch(box.rect);
  }

  void paint(const timeline::Text& text) {
    const float width = measure(text.text, text.font);
    float x = text.x;
    if (text.align == timeline::Align::kCenter) x -= width / 2;
    if (text.align == timeline::Align::kRight) x -= width;
    set_color(text.color);
    cairo_move_to(cairo_.get(), x, baseline_of(text));
    cairo_show_text(cairo_.get(), without_noncharacters(text.text).c_str());
    cairo_new_path(cairo_.get());
  }

  void paint(const timeline::Line& line) {
    set_color(line.color);
    cairo_move_to(cairo_.get(), line.from_x, line.from_y);
    cairo_line_to(cairo_.get(), line.to_x, line.to_y);
    cairo_set_line_width(cairo_.get(), timeline::kLineWidth);
    cairo_stroke(cairo_.get());
  }

  void save(std::ostream& out) const {
    require_painted(cairo_status(cairo_.get()));
    save_surface(surface_, out);
  }

 private:
  /// Cairo refuses all text once it has met U+FDD0 to U+FDEF, or the last two of any plane.
  static std::string without_noncharacters(std::string_view text) {
    std::string kept;
    while (!text.empty()) {
      const auto byte = [&](std::size_t i) {
        return i < text.size() ? static_cast<unsigned char>(text[i]) : 0;
      };
      const std::size_t size = byte(0) >= 0xF0 ? 4 : (byte(0) == 0xEF ? 3 : 1);
      const bool ends_plane = size > 1 && byte(size - 2) == 0xBF && byte(size - 1) >= 0xBE &&
                              (byte(size - 3) & 0xF) == 0xF;
      const bool is_reserved = size == 3 && byte(1) == 0xB7 && byte(2) >= 0x90 && byte(2) <= 0xAF;
      kept += ends_plane || is_reserved ? "\xEF\xBF\xBD" : text.substr(0, size);
      text.remove_prefix(std::min(size, text.size()));
    }
    return kept;
  }

  void set_color(timeline::Color color) {
    cairo_set_source_rgba(cairo_.get(), color.channel(16) / 255.0, color.channel(8) / 255.0,
                          color.channel(0) / 255.0, color.alpha / 255.0);
  }

  void outline(const timeline::Rect& rect) {
    cairo_rectangle(cairo_.get(), rect.left, rect.top, rect.width(), rect.height());
  }

  /// Along the lines where x + y is a multiple of the pitch, so that neighbours line up.
  void hatch(const timeline::Rect& rect) {
    cairo_t* cairo = cairo_.get();
    cairo_save(cairo);
    outline(rect);
    cairo_clip(cairo);
    const auto first = static_cast<int>((rect.left + rect.top) / timeline::kHatchPitch);
    const auto last = static_cast<int>((rect.right + rect.bottom) / timeline::kHatchPitch) + 1;
    for (int line = first; line <= last; ++line) {
      const float sum = static_cast<float>(line) * timeline::kHatchPitch;
      cairo_move_to(cairo, sum - (rect.top - 1), rect.top - 1);
      cairo_line_to(cairo, sum - (rect.bottom + 1), rect.bottom + 1);
    }
    set_color(timeline::kHatchColor);
    cairo_set_line_width(cairo, 1);
    cairo_stroke(cairo);
    cairo_restore(cairo);
  }

  Surface surface_;
  std::unique_ptr<cairo_t, decltype(&cairo_destroy)> cairo_;
};

}  // namespace

void paint_png(const std::function<Picture(const timeline::MeasureText&)>& compose,
               std::int64_t scale, std::ostream& out) {
  use_bundled_fonts();
  const auto factor = static_cast<double>(scale);
  Canvas ruler(1, 1, factor);
  const Picture picture = compose(
      [&](std::string_view text, timeline::Font font) { return ruler.measure(text, font); });
  const auto width = static_cast<int>(picture.width * factor);
  const auto height = static_cast<int>(picture.height * factor);
  if (std::max(width, height) > kMaxPngSide) {
    throw Error(ErrorCode::kInvalidArgument,
                fmt::format("the PNG would be {} by {} pixels, and the most is {} a side. Choose "
                            "fewer --ranks or a lower --scale, or export an SVG.",
                            width, height, kMaxPngSide));
  }
  Canvas canvas(width, height, factor);
  for (const timeline::Box& box : picture.scene.boxes) canvas.paint(box);
  for (const timeline::Text& text : picture.scene.texts) canvas.paint(text);
  for (const timeline::Line& line : picture.scene.lines) canvas.paint(line);
  canvas.save(out);
}

void write_png(const analysis::Analysis& analysis, const ExportOptions& options,
               std::ostream& out) {
  paint_png([&](const auto& measure) { return compose_picture(analysis, options, measure); },
            options.scale, out);
}

void write_png_pixels(std::vector<std::uint32_t> pixels, int width, int height, std::ostream& out) {
  const Surface surface(
      cairo_image_surface_create_for_data(reinterpret_cast<unsigned char*>(pixels.data()),
                                          CAIRO_FORMAT_RGB24, width, height, 4 * width),
      cairo_surface_destroy);
  save_surface(surface, out);
}

}  // namespace weft::writers
