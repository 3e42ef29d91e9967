#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>
#include "storage/model/run.h"

/// Reads events' args.
namespace weft::analysis {

/// The members of a JSON object, or the items of an array, as text: strings without their quotes
/// and escapes, all else as it is written. Malformed JSON gives those that precede the fault.
class Fields {
 public:
  explicit Fields(std::string_view json);

  std::size_t size() const { return fields_.size(); }
  std::string_view key(std::size_t index) const { return fields_.at(index).first; }
  /// Both are empty for what is not there.
  std::string_view item(std::size_t index) const;
  std::string_view text(std::string_view key) const;
  std::optional<std::int64_t> count(std::string_view key) const;

 private:
  std::vector<std::pair<std::string, std::string>> fields_;
};

/// A whole number that is not negative, and small enough to be a size.
std::optional<std::int64_t> parse_count(std::string_view text);

/// The numbers of "[1, 2, 3]". Empty if the list was cut short with "...", or holds anything else.
std::vector<std::int64_t> parse_counts(std::string_view text);

/// Empty if either is, or if the result is too large to be a size.
std::optional<std::int64_t> count_product(std::optional<std::int64_t> a,
                                          std::optional<std::int64_t> b);
std::optional<std::int64_t> count_sum(std::optional<std::int64_t> a, std::optional<std::int64_t> b);

/// The number or the list that follows `quoted_key` in a line of args, as it is written there.
/// Empty if there is none. It is for comparing values, and far cheaper than parsing the line.
std::string_view arg_text(std::string_view args, std::string_view quoted_key);

using ArgList = std::vector<std::pair<std::string, std::string>>;

/// An event's args as printable names and values, in the source's order. If they are damaged, one
/// entry says so or holds their raw text.
ArgList list_args(const model::Events& events, model::EventId event);

}  // namespace weft::analysis
