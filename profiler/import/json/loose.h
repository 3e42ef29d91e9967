#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weft::readers {

/// A small JSON value in which commas count as white space, since execution traces both drop and
/// double them. repair_value() cannot serve: it takes `"a" "b"` for one string with quotes in it.
/// Looking up what is not there gives a value of kind kNothing.
struct LooseJson {
  enum class Kind : std::uint8_t { kNothing, kWord, kText, kList, kObject };

  Kind kind = Kind::kNothing;
  bool is_whole = true;  ///< False if the text ended within it.
  std::string key;       ///< As a member of an object.
  std::string text;      ///< A string without its escapes, or a number or literal as written.
  std::vector<LooseJson> items;

  bool is_list() const { return kind == Kind::kList; }
  bool is_text() const { return kind == Kind::kText; }
  const LooseJson& item(std::size_t index) const;
  const LooseJson& member(std::string_view name) const;
  std::optional<std::int64_t> integer() const;
};

/// Reads the value that `text` starts with, as far as it goes.
LooseJson parse_loose_json(std::string_view text);

}  // namespace weft::readers
