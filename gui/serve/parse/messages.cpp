#include "gui/serve/parse/messages.h"

#include <algorithm>
#include <array>

#include "gui/serve/parse/fields.h"

namespace weft::serve {
namespace {

struct MessageForm {
  std::string_view word;
  PageMessage::Kind kind;
  std::size_t numbers = 0;
  std::int64_t least = 0;
  std::int64_t most = 0;
};

constexpr std::int64_t kFarthest = 1'000'000;  // Beyond any screen, and exact as a float.
constexpr std::int64_t kLastCodePoint = 0x10FFFF;

constexpr auto kMessageForms = std::to_array<MessageForm>({
    {"size", PageMessage::Kind::kSize, 3, 0, kFarthest},
    {"start", PageMessage::Kind::kStart},
    {"go", PageMessage::Kind::kGo},
    {"pointer", PageMessage::Kind::kPointer, 4, -kFarthest, kFarthest},
    {"leave", PageMessage::Kind::kLeave},
    {"wheel", PageMessage::Kind::kWheel, 3, -kFarthest, kFarthest},
    {"key", PageMessage::Kind::kKey, 3, 0, 'Z'},
    {"type", PageMessage::Kind::kType, 1, ' ', kLastCodePoint},
    {"paste", PageMessage::Kind::kPaste},
    {"got", PageMessage::Kind::kGot},
    {"bye", PageMessage::Kind::kBye},
});

}  // namespace

std::optional<PageMessage> parse_message(std::string_view text) {
  const std::string_view word = text.substr(0, text.find(' '));
  const std::string_view rest = text.substr(std::min(word.size() + 1, text.size()));
  const auto* form = std::ranges::find(kMessageForms, word, &MessageForm::word);
  if (form == kMessageForms.end()) return std::nullopt;
  if (form->numbers == 0) return PageMessage{form->kind, {}, std::string(rest)};
  auto numbers = parse_numbers(rest, ' ', form->numbers, form->least, form->most);
  if (numbers.empty()) return std::nullopt;
  return PageMessage{form->kind, std::move(numbers), ""};
}

}  // namespace weft::serve
