#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace weft::serve {

/// A link or a paste is far shorter.
inline constexpr std::size_t kLongestMessageBytes = 16 << 10;

/// What a page sends: a word, and then either whole numbers or a text, with spaces between. Lengths
/// are the screen's own pixels, and MODIFIERS is 1 for Ctrl plus 2 for Shift.
struct PageMessage {
  enum class Kind : std::uint8_t {
    kSize,     ///< size WIDTH HEIGHT DENSITY, the last in thousandths
    kStart,    ///< start FIELDS: its URL's place, unless the server still has its view
    kGo,       ///< go FIELDS: the user changed the URL
    kPointer,  ///< pointer X Y BUTTONS MODIFIERS, with a bit for left, right and middle
    kLeave,    ///< leave
    kWheel,    ///< wheel X Y MODIFIERS, in thousandths of a notch
    kKey,      ///< key KEY PLACE MODIFIERS, as gui::Key numbers them
    kType,     ///< type CODE_POINT
    kPaste,    ///< paste TEXT
    kGot,      ///< got: it has the oldest message that was under way
    kBye,      ///< bye: it is closing for good
  };

  Kind kind;
  std::vector<std::int64_t> numbers;  ///< As many as the kind has.
  std::string text;
};

/// Empty if it is none of those.
std::optional<PageMessage> parse_message(std::string_view text);

}  // namespace weft::serve
