#include "gui/draw/fonts.h"

#include <fontconfig/fontconfig.h>
#include <unistd.h>

#include <cfloat>
#include <cmath>
#include <memory>

#include "gui/draw/imgui_compat.h"

namespace weft::gui {
namespace {

// ImGui sizes a font by its line, and the layout by its em.
constexpr float kLinePerEm = 1.21F;

// Latin, Greek, Cyrillic, punctuation, arrows and the replacement character.
constexpr std::array<ImWchar, 11> kGlyphRanges = {0x20,   0x17F,  0x370,  0x45F,  0x2010, 0x2027,
                                                  0x2190, 0x2193, 0xFFFD, 0xFFFD, 0};

struct FontFile {
  std::string path;
  int face = 0;
};

FontFile find_font(bool bold) {
  using Pattern = std::unique_ptr<FcPattern, decltype(&FcPatternDestroy)>;
  const std::string name =
      std::string("Inter,DejaVu Sans,sans-serif:outline=true") + (bold ? ":semibold" : ":regular");
  const Pattern wanted(FcNameParse(reinterpret_cast<const FcChar8*>(name.c_str())),
                       FcPatternDestroy);
  FcConfigSubstitute(nullptr, wanted.get(), FcMatchPattern);
  FcDefaultSubstitute(wanted.get());
  FcResult result = FcResultNoMatch;
  const Pattern match(FcFontMatch(nullptr, wanted.get(), &result), FcPatternDestroy);
  FcChar8* path = nullptr;
  if (!match || FcPatternGetString(match.get(), FC_FILE, 0, &path) != FcResultMatch) return {};
  FontFile file = {reinterpret_cast<const char*>(path)};
  FcPatternGetInteger(match.get(), FC_INDEX, 0, &file.face);
  return file;
}

}  // namespace

void load_fonts(float scale) {
  ImGuiIO& io = ImGui::GetIO();
  compat::use_freetype(*io.Fonts);
  const float density = compat::prepare_fonts_for(scale);
  for (const timeline::Font font : timeline::kFonts) {
    const FontFile file = find_font(timeline::is_bold(font));
    ImFontConfig config;
    config.OversampleH = 1;  // For ImGui's own rasteriser: as FreeType's, on whole pixels.
    config.PixelSnapH = true;
    if (access(file.path.c_str(), R_OK) != 0) {
      config.SizePixels = timeline::font_size(font) * density;
      io.Fonts->AddFontDefault(&config);
      continue;
    }
    config.FontNo = file.face;
    io.Fonts->AddFontFromFileTTF(file.path.c_str(),
                                 std::ceil(timeline::font_size(font) * kLinePerEm) * density,
                                 &config, kGlyphRanges.data());
  }
  io.FontDefault = font_for(timeline::Font::kBody);
}

ImFont* font_for(timeline::Font font) {
  return ImGui::GetIO().Fonts->Fonts[static_cast<int>(font)];
}

float text_width(std::string_view text, timeline::Font font) {
  if (text.empty()) return 0;
  ImFont* face = font_for(font);
  return face
      ->CalcTextSizeA(compat::size_of(*face), FLT_MAX, 0, text.data(), text.data() + text.size())
      .x;
}

}  // namespace weft::gui
