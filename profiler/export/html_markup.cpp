#include "profiler/export/html_markup.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "profiler/export/svg.h"
#include "profiler/tables/caveats.h"
#include "profiler/timeline/layout/strip.h"
#include "profiler/timeline/theme.h"
#include "storage/model/text.h"

namespace weft::writers::html {
namespace {

constexpr std::size_t kMostWarnings = 40;  // It bounds the page's size.

constexpr const char* kStyleRules = R"css(
*{box-sizing:border-box;print-color-adjust:exact;-webkit-print-color-adjust:exact}
body{margin:0 auto;max-width:1148px;padding:36px 24px 48px;background:var(--back);color:var(--text);
font:15px/1.5 Inter,system-ui,Helvetica,Arial,sans-serif;overflow-wrap:anywhere}
h1{font-size:28px;line-height:1.25;margin:0 0 4px}
h2{font-size:19px;margin:40px 0 12px;padding-bottom:6px;border-bottom:1px solid var(--grid)}
h3{font-size:15px;margin:24px 0 6px}
p{margin:6px 0}
small,.note,footer,summary{color:var(--muted);font-size:13px}
footer{margin-top:40px}
summary{cursor:pointer;margin-top:8px}
.label{background:var(--paced);color:#1b2028;font-size:14px;font-weight:600;padding:3px 10px;
border-radius:4px;margin-left:10px;vertical-align:middle}
.tag{border:1px solid var(--grid);border-radius:10px;padding:1px 8px;font-size:12px;
color:var(--muted);white-space:nowrap}
.tiles{display:flex;flex-wrap:wrap;gap:12px;margin:20px 0}
.tiles div{flex:1 1 170px;background:var(--panel);border-radius:8px;padding:12px 16px}
.tiles b{display:block;font-size:24px}
.warnings{border-left:4px solid var(--alert);background:var(--panel);padding:6px 14px;
margin:14px 0;font-size:13px}
article{border:1px solid var(--grid);border-radius:8px;padding:14px 18px;margin:12px 0;
break-inside:avoid}
.finding{display:flex;gap:18px}
.gain{flex:0 0 150px}
.gain b{display:block;font-size:21px;color:var(--alert)}
.message{font-weight:600;margin-top:3px}
.scroll{overflow-x:auto}
table{border-collapse:collapse;width:100%;font-size:13px;font-variant-numeric:tabular-nums;
margin:6px 0}
th{color:var(--muted);font-weight:500}
th,td{padding:5px 9px;border-bottom:1px solid var(--grid);white-space:nowrap;text-align:left}
.r{text-align:right}
.w{width:100%;min-width:200px;white-space:normal}
.w~.w{min-width:400px}
.bar{display:flex;height:14px;min-width:110px}
.share{min-width:160px}
.bar i{display:block}
.compute{background:var(--compute)}
.comm{background:var(--comm)}
.copy{background:var(--copy)}
.other{background:var(--muted)}
.exposed{background:repeating-linear-gradient(135deg,#fff8 0 1px,#fff0 1px 4px) var(--exposed)}
svg{display:block;width:100%;height:auto;min-width:720px}
)css";

/// A name is short, with all of it on hover.
std::string cell_markup(const tables::Column& column, std::size_t row) {
  if (column.unit != tables::Unit::kName) return text(column.text(row));
  return fmt::format(R"(<span title="{}">{}</span>)", text(column.whole_text(row), 600),
                     text(column.text(row), 120));
}

/// For each row of a critical path its share, in the colour of its kind.
std::vector<std::string> share_bars(const tables::Table& rows) {
  std::vector<std::string> bars;
  for (std::size_t row = 0; row < rows.size; ++row) {
    const std::string kind = rows["kind"].text(row);
    const std::string style = kind == "communication"               ? "comm"
                              : kind == "compute" || kind == "copy" ? kind
                                                                    : "other";
    bars.push_back("<div class=\"bar share\">" +
                   bar(rows["share_pct"].number(row).value_or(0), 100, style) + "</div>");
  }
  return bars;
}

/// For each row its exposed time, then the rest of its total. None if the table has neither.
std::vector<std::string> time_bars(const tables::Table& rows) {
  const auto ns_of = [&](std::string_view name, std::size_t row) {
    const auto column = std::ranges::find(rows.columns, name, &tables::Column::name);
    return column == rows.columns.end() ? std::nullopt : column->number(row);
  };
  const auto total_ns = [&](std::size_t row) {
    return ns_of("total_ns", row).value_or(ns_of("exposed_ns", row).value_or(0));
  };
  double longest_ns = 0;
  for (std::size_t i = 0; i < rows.size; ++i) longest_ns = std::max(longest_ns, total_ns(i));
  std::vector<std::string> bars;
  for (std::size_t row = 0; row < rows.size && longest_ns > 0; ++row) {
    const std::optional<double> exposed_ns = ns_of("exposed_ns", row);
    bars.push_back(
        "<div class=\"bar\">" + bar(exposed_ns.value_or(0), longest_ns, "exposed") +
        bar(total_ns(row) - exposed_ns.value_or(0), longest_ns, exposed_ns ? "comm" : "compute") +
        "</div>");
  }
  return bars;
}

std::string style_sheet(bool dark) {
  const timeline::Theme& theme = dark ? timeline::kDarkTheme : timeline::kLightTheme;
  std::string css = ":root{";
  const auto define = [&](const char* name, timeline::Color color) {
    css += fmt::format("--{}:#{:06x};", name, color.rgb);
  };
  define("back", theme.background);
  define("panel", theme.panel);
  define("grid", theme.grid);
  define("text", theme.text);
  define("muted", theme.muted_text);
  define("alert", theme.alert_text);
  define("compute", timeline::kComputeColor);
  define("comm", timeline::kCommunicationColor);
  define("exposed", timeline::kExposedColor);
  define("copy", timeline::kCopyColor);
  define("paced", timeline::kPacedColor);
  return css + "}" + kStyleRules;
}

}  // namespace

std::string text(std::string_view raw, std::size_t width) {
  std::string escaped;
  for (const char c : model::shortened(raw, width)) {
    if (std::string_view("&<>\"'").find(c) == std::string_view::npos) {
      escaped += c;
    } else {
      escaped += fmt::format("&#{};", static_cast<int>(c));
    }
  }
  return escaped;
}

std::string count_of(std::size_t count, std::string_view noun) {
  return model::counted(static_cast<std::int64_t>(count), noun);
}

std::string share_of(std::int64_t part, std::int64_t whole) {
  if (whole <= 0) return "-";
  return text(
      timeline::describe_share(100 * (static_cast<double>(part) / static_cast<double>(whole))));
}

std::string figure(std::optional<double> value) {
  if (!value || !std::isfinite(*value)) return "-";
  return std::abs(*value) >= 100 ? fmt::format("{:.0f}", *value) : fmt::format("{:.3g}", *value);
}

std::string bar(double part, double whole, std::string_view style) {
  if (part <= 0 || whole <= 0) return "";
  return fmt::format(R"(<i class="{}" style="width:{:.2f}%"></i>)", style, 100 * part / whole);
}

std::string note(std::string_view markup) {
  return fmt::format("<p class=\"note\">{}</p>\n", markup);
}

std::string section(std::string_view title, std::string_view body) {
  if (body.empty()) return "";
  return fmt::format("<section><h2>{}</h2>\n{}</section>\n", title, body);
}

std::string table(std::string_view alignments, const std::vector<std::vector<std::string>>& rows) {
  if (rows.size() < 2) return "";
  std::string markup = "<div class=\"scroll\"><table>\n";
  for (std::size_t row = 0; row < rows.size(); ++row) {
    markup += "<tr>";
    for (std::size_t i = 0; i < alignments.size(); ++i) {
      markup += fmt::format(R"(<{0} class="{1}">{2}</{0}>)", row == 0 ? "th" : "td", alignments[i],
                            rows[row].at(i));
    }
    markup += "</tr>\n";
  }
  return markup + "</table></div>\n";
}

std::string table(const tables::Table& all, std::size_t most_rows) {
  const tables::Table shown = all.first(most_rows).in(tables::kPage).without_unknown_columns();
  std::string alignments;
  std::vector<std::vector<std::string>> rows(shown.size + 1);
  for (const tables::Column& column : shown.columns) {
    alignments += column.is_long_text() ? 'w' : column.is_text() ? 'l' : 'r';
    rows[0].push_back(
        fmt::format(R"(<span title="{}">{}</span>)", text(column.description), text(column.title)));
    for (std::size_t i = 0; i < shown.size; ++i) rows[i + 1].push_back(cell_markup(column, i));
  }
  const bool has_shares = std::ranges::count(shown.columns, "share_pct", &tables::Column::name) > 0;
  if (const auto bars = has_shares ? share_bars(shown) : time_bars(shown); !bars.empty()) {
    alignments += alignments.find('w') == std::string::npos ? 'w' : 'l';
    for (std::size_t i = 0; i < rows.size(); ++i) rows[i].push_back(i == 0 ? "" : bars[i - 1]);
  }
  if (shown.size == all.size) return table(alignments, rows);
  return table(alignments, rows) +
         note(fmt::format("The first {} of {}.", shown.size, count_of(all.size, "row")));
}

// The policy is a second line of defence: whatever got into the page could neither run nor load.
std::string page_head(std::string_view title, bool dark) {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{}</title>
<style>{}</style></head>
<body><svg style="position:absolute;width:0;height:0;min-width:0" aria-hidden="true">{}</svg>
)",
                     title, style_sheet(dark), hatch_definition());
}

std::string warning_box(const std::vector<model::Warning>& warnings, std::string_view title) {
  if (warnings.empty()) return "";
  std::string lines;
  for (std::size_t i = 0; i < std::min(warnings.size(), kMostWarnings); ++i) {
    lines += fmt::format("<p><b>{}:</b> {}</p>\n", title, text(tables::warning_text(warnings[i])));
  }
  if (warnings.size() > kMostWarnings) {
    lines += note(fmt::format("And {} more.", warnings.size() - kMostWarnings));
  }
  return "<div class=\"warnings\">" + lines + "</div>\n";
}

}  // namespace weft::writers::html
