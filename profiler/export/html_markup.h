#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "profiler/tables/table.h"
#include "storage/model/warnings.h"

/// The pieces that every part of the page is made of.
namespace weft::writers::html {

/// Any bytes as text for an element or a quoted attribute, cut to `width` characters.
std::string text(std::string_view raw, std::size_t width = 1000);

/// "1 rank", "1,024 ranks".
std::string count_of(std::size_t count, std::string_view noun);

/// "41%", or a dash if there is no whole.
std::string share_of(std::int64_t part, std::int64_t whole);

/// Three significant digits, or a dash.
std::string figure(std::optional<double> value);

/// A bar as long as part / whole. `style` is a class that colours it.
std::string bar(double part, double whole, std::string_view style);

/// Arguments of these three are markup already.
std::string note(std::string_view markup);
/// Empty if `body` is.
std::string section(std::string_view title, std::string_view body);
/// `alignments` has for each column 'l', 'r', or 'w' for the one that takes the spare width. The
/// first row is the headings. Empty if there is no other.
std::string table(std::string_view alignments, const std::vector<std::vector<std::string>>& rows);

/// The page's columns of the first `most_rows` rows, with a bar for their times if they have any.
/// Empty if there is no row.
std::string table(const tables::Table& all, std::size_t most_rows);

/// Up to the start of the body. `title` is markup.
std::string page_head(std::string_view title, bool dark);

/// Each after `title`. Empty if there are none.
std::string warning_box(const std::vector<model::Warning>& warnings, std::string_view title);

}  // namespace weft::writers::html
