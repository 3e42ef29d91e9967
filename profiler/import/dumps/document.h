#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weft::readers {

// Past these a dump is refused. One of 2,000 calls has about 1 MiB, 200,000 values and 5 levels.
inline constexpr std::size_t kMaxDumpBytes = 256 << 20;
inline constexpr std::size_t kMaxDumpValues = 1 << 24;
inline constexpr std::uint32_t kMaxDumpDepth = 32;

/// A value of a Document. Flags are integers and tuples are lists; no fraction matters.
struct Datum {
  enum class Kind : std::uint8_t { kNothing, kInteger, kText, kList, kDict };

  static Datum of(std::int64_t integer) { return {Kind::kInteger, 0, {integer}}; }
  static Datum of(std::string_view text) {
    return {Kind::kText, static_cast<std::uint32_t>(text.size()), {.letters = text.data()}};
  }

  bool is_container() const { return kind >= Kind::kList; }
  /// Empty unless it is text.
  std::string_view text() const {
    return kind == Kind::kText ? std::string_view(content.letters, size) : std::string_view();
  }

  Kind kind = Kind::kNothing;
  std::uint32_t size = 0;
  union {
    std::int64_t number;  ///< An integer, or which container it is.
    const char* letters;
  } content{};
};

/// Plain data, from a pickle or from JSON. Containers may be shared, and may hold themselves.
/// Its memory is used again for the next document.
class Document {
 public:
  /// Each returns the outermost value, which is valid while `bytes` is and until the next call.
  /// Nothing in a pickle is ever run or imported. They throw BadFile.
  Datum parse_pickle(std::string_view bytes);
  Datum parse_json(std::string_view bytes);

  /// Keys and values take turns in a dict. Empty unless it is of that kind.
  std::span<const Datum> items(Datum container, Datum::Kind kind) const {
    if (container.kind != kind) return {};
    const Container& found = containers_[container.content.number];
    return {items_.data() + found.first, found.size};
  }
  std::size_t container_count() const { return containers_.size(); }

  // For the parsers. They throw BadFile past a limit.
  Datum make(Datum::Kind kind);
  void append(Datum container, std::span<const Datum> added);

 private:
  struct Container {
    std::uint32_t first = 0;
    std::uint32_t size = 0;
    std::uint32_t capacity = 0;
    std::uint32_t depth = 1;
  };
  struct JsonParser;

  void clear();

  std::vector<Container> containers_;
  std::vector<Datum> items_;
  std::shared_ptr<JsonParser> json_;  // It owns the strings.
};

/// For a dump that has more of `what` than `limit`.
[[noreturn]] void throw_dump_limit(std::string_view what, std::size_t limit);

}  // namespace weft::readers
