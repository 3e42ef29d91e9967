#pragma once

#include <imgui.h>

// Packages differ too: conda-forge's has no FreeType builder.
#if __has_include(<imgui_freetype.h>)
#include <imgui_freetype.h>
#endif

#include <array>
#include <functional>

#include "gui/state/input.h"

/// All that differs between versions of Dear ImGui, from 1.86 to 1.92.
namespace weft::gui::compat {

inline void use_freetype([[maybe_unused]] ImFontAtlas& atlas) {
#if !__has_include(<imgui_freetype.h>)
  // ImGui's own rasteriser stays.
#elif IMGUI_VERSION_NUM >= 19200
  atlas.SetFontLoader(ImGuiFreeType::GetFontLoader());
  atlas.FontLoaderFlags = ImGuiFreeTypeLoaderFlags_LightHinting;
#else
  atlas.FontBuilderIO = ImGuiFreeType::GetBuilderForFreeType();
  atlas.FontBuilderFlags = ImGuiFreeTypeBuilderFlags_LightHinting;
#endif
}

/// The logical line height that the font was loaded for.
inline float size_of(const ImFont& font) {
#if IMGUI_VERSION_NUM >= 19200
  return font.LegacySize;
#else
  return font.FontSize * ImGui::GetIO().FontGlobalScale;
#endif
}

inline void push_font(ImFont* font) {
#if IMGUI_VERSION_NUM >= 19200
  ImGui::PushFont(font, font->LegacySize);
#else
  ImGui::PushFont(font);
#endif
}

/// Returns what to multiply a font's size by when adding it, for `scale` pixels to a logical one.
inline float prepare_fonts_for([[maybe_unused]] float scale) {
#if IMGUI_VERSION_NUM >= 19200
  return 1;  // It rasterises glyphs for the framebuffer's scale as they are needed.
#else
  ImGui::GetIO().FontGlobalScale = 1 / scale;
  return scale;
#endif
}

/// Rasterises every glyph now, for a page that gets them as one picture and cannot ask for more.
inline void build_whole_atlas() {
  ImGuiIO& io = ImGui::GetIO();
#if IMGUI_VERSION_NUM >= 19200
  for (ImFontConfig& source : io.Fonts->Sources) {
    source.RasterizerDensity = io.DisplayFramebufferScale.x;
  }
#endif
  io.Fonts->Build();
}

inline void set_clipboard(std::function<const char*()> get, std::function<void(const char*)> set) {
  static std::function<const char*()> getter;
  static std::function<void(const char*)> setter;
  getter = std::move(get);
  setter = std::move(set);
#if IMGUI_VERSION_NUM >= 19110
  ImGuiPlatformIO& io = ImGui::GetPlatformIO();
  io.Platform_GetClipboardTextFn = [](ImGuiContext*) { return getter(); };
  io.Platform_SetClipboardTextFn = [](ImGuiContext*, const char* text) { setter(text); };
#else
  ImGui::GetIO().GetClipboardTextFn = [](void*) { return getter(); };
  ImGui::GetIO().SetClipboardTextFn = [](void*, const char* text) { setter(text); };
#endif
}

struct EditingKey {
  Key key;
  decltype(ImGuiKey_Tab) name;
};

inline constexpr std::array kEditingKeys = {EditingKey{Key::kTab, ImGuiKey_Tab},
                                            EditingKey{Key::kLeft, ImGuiKey_LeftArrow},
                                            EditingKey{Key::kRight, ImGuiKey_RightArrow},
                                            EditingKey{Key::kUp, ImGuiKey_UpArrow},
                                            EditingKey{Key::kDown, ImGuiKey_DownArrow},
                                            EditingKey{Key::kHome, ImGuiKey_Home},
                                            EditingKey{Key::kEnd, ImGuiKey_End},
                                            EditingKey{Key::kDelete, ImGuiKey_Delete},
                                            EditingKey{Key::kBackspace, ImGuiKey_Backspace},
                                            EditingKey{Key::kEnter, ImGuiKey_Enter},
                                            EditingKey{Key::kEscape, ImGuiKey_Escape},
                                            EditingKey{letter_key('A'), ImGuiKey_A},
                                            EditingKey{letter_key('C'), ImGuiKey_C},
                                            EditingKey{letter_key('V'), ImGuiKey_V},
                                            EditingKey{letter_key('X'), ImGuiKey_X},
                                            EditingKey{letter_key('Y'), ImGuiKey_Y},
                                            EditingKey{letter_key('Z'), ImGuiKey_Z}};

// Input for the next frame. Before 1.87 it is a state, and not a queue.
#if IMGUI_VERSION_NUM >= 18700
inline void set_pointer(float x, float y) { ImGui::GetIO().AddMousePosEvent(x, y); }
inline void set_button(int button, bool down) { ImGui::GetIO().AddMouseButtonEvent(button, down); }
inline void add_wheel(float x, float y) { ImGui::GetIO().AddMouseWheelEvent(x, y); }
inline void set_editing_key(EditingKey key, bool down) {
  ImGui::GetIO().AddKeyEvent(key.name, down);
}
inline void set_modifiers(bool ctrl, bool shift) {
  ImGuiIO& io = ImGui::GetIO();
  io.ConfigInputTrickleEventQueue = false;  // The window already gives each event a frame.
#if IMGUI_VERSION_NUM >= 18900
  io.AddKeyEvent(ImGuiMod_Ctrl, ctrl);
  io.AddKeyEvent(ImGuiMod_Shift, shift);
#else
  io.AddKeyEvent(ImGuiKey_ModCtrl, ctrl);
  io.AddKeyEvent(ImGuiKey_ModShift, shift);
#endif
}
#else
inline void set_pointer(float x, float y) { ImGui::GetIO().MousePos = {x, y}; }
inline void set_button(int button, bool down) { ImGui::GetIO().MouseDown[button] = down; }
inline void add_wheel(float x, float y) {
  ImGui::GetIO().MouseWheelH += x;
  ImGui::GetIO().MouseWheel += y;
}
inline void set_editing_key(EditingKey key, bool down) {
  ImGui::GetIO().KeyMap[key.name] = key.name;
  ImGui::GetIO().KeysDown[key.name] = down;
}
inline void set_modifiers(bool ctrl, bool shift) {
  ImGui::GetIO().KeyCtrl = ctrl;
  ImGui::GetIO().KeyShift = shift;
}
#endif

inline void set_key(Key key, bool down) {
  for (const EditingKey& editing : kEditingKeys) {
    if (editing.key == key) set_editing_key(editing, down);
  }
}

}  // namespace weft::gui::compat
