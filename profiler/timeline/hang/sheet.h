#pragma once

#include "profiler/timeline/hang/folding.h"
#include "profiler/timeline/hang/picture.h"

/// What the parts of a hang's picture are drawn with.
namespace weft::timeline {

inline constexpr float kCardPadding = 8;
inline constexpr float kCardLineHeight = 16;

/// How a box of text is drawn. Colour is never the only cue: its words say the same.
struct CardStyle {
  Color color;
  float tint = 0;  ///< How much of `color` its fill has.
  float outline = 0;
  bool is_dashed = false;
};

/// The picture so far. Each part starts at picture.bottom, and moves that.
struct HangSheet {
  const hang::Diagnosis& diagnosis;
  const Canvas& canvas;
  HangPicture picture;

  Color color_of(hang::Role role) const;
  /// "at fault", "waiting, no record".
  static std::string role_text(hang::Role role, bool has_evidence);
  /// "ranks 0-2, 5", or with too little room "511 ranks: 0-7, 9, …".
  std::string ranks_label(const std::vector<int>& ranks, float width) const;

  void add_card(const Rect& rect, const CardStyle& style);
  /// Cut to `width`. Returns where it ends.
  float add_text(float x, float y, float width, std::string_view text, Color color,
                 Font font = Font::kSmall);
  float add_phrase(float x, float y, float width, Phrase phrase, Color color,
                   Font font = Font::kSmall);
  void add_section(std::string_view title, std::string_view explanation);
  /// Its first fact lists the ranks, and the next ones describe `call`, which may be null.
  HangItem& add_item(const Rect& rect, std::vector<int> ranks, std::string title,
                     const FoldedCall* call);
};

/// "0-3, 7", cut where a tooltip would overflow.
std::string listed_ranks(const std::vector<int>& ranks);

void lay_out_call_grid(HangSheet& sheet);
void lay_out_wait_graph(HangSheet& sheet);

}  // namespace weft::timeline
