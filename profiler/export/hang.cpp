#include "profiler/export/hang.h"

#include <fmt/format.h>

#include <algorithm>
#include <ostream>

#include "profiler/export/html_markup.h"
#include "profiler/export/output_file.h"
#include "profiler/export/png.h"
#include "profiler/export/svg.h"
#include "profiler/tables/hang.h"
#include "profiler/timeline/hang/picture.h"
#include "storage/model/text.h"
#include "weft/error.h"

namespace weft::writers {
namespace {

// These bound the page's size.
constexpr std::size_t kMostPageFaults = 10;
constexpr std::size_t kMostPageWaits = 20;

Picture compose_hang(const hang::Diagnosis& diagnosis, const ExportOptions& options,
                     const timeline::MeasureText& measure) {
  const auto width = static_cast<float>(options.width);
  const timeline::Canvas canvas = {{kPageMargin, kPageMargin, width - kPageMargin, 0},
                                   timeline::theme_for(options.theme == "dark"),
                                   measure};
  timeline::HangPicture drawn = timeline::lay_out_hang(diagnosis, canvas);
  Picture picture = {width, drawn.bottom + kPageMargin, std::move(drawn.scene)};
  picture.scene.boxes.insert(picture.scene.boxes.begin(),
                             {{0, 0, width, picture.height}, canvas.theme.background});
  return picture;
}

std::string fault_cards(const std::vector<hang::Fault>& faults) {
  std::string cards;
  for (const hang::Fault& fault :
       std::span(faults).first(std::min(faults.size(), kMostPageFaults))) {
    cards += fmt::format(
        R"(<article><span class="tag">{}</span><p class="message">{}</p>{}<p>{}</p></article>)",
        hang::name_of(fault.certainty), html::text(fault.what),
        html::note(html::text(fault.evidence)), html::text(fault.next));
  }
  if (faults.size() <= kMostPageFaults) return cards;
  return cards + html::note(fmt::format("And {} more.", faults.size() - kMostPageFaults));
}

void write_hang_page(const hang::Diagnosis& diagnosis, const ExportOptions& options,
                     std::ostream& out) {
  const bool is_dark = options.theme == "dark";
  const timeline::HangPicture drawn = timeline::lay_out_hang(
      diagnosis, {{0, 0, kInlineWidth, 0}, timeline::theme_for(is_dark), estimate_width},
      timeline::Verdict::kLeftOut);
  out << html::page_head(html::text(diagnosis.name, 200) + ": weft hang", is_dark)
      << fmt::format("<h1>{}</h1>\n", html::text(tables::hang_headline(diagnosis)))
      << html::note(html::text(timeline::describe_evidence(diagnosis)))
      << html::warning_box(diagnosis.warnings, "Warning") << fault_cards(diagnosis.faults)
      << inline_svg(drawn.scene, kInlineWidth, drawn.bottom + 2,
                    "Ranks against their calls, and who waits for whom")
      << html::section("Each wait",
                       html::table(tables::hang_waits_table(diagnosis), kMostPageWaits))
      << "<footer>Made by weft.</footer>\n</body></html>\n";
}

}  // namespace

void check_hang_export(const std::filesystem::path& output, const ExportOptions& options) {
  const std::string name = output.string();
  if (!name.ends_with(".svg") && !name.ends_with(".png") && !name.ends_with(".html")) {
    throw Error(
        ErrorCode::kInvalidArgument,
        fmt::format("cannot write {}: a hang is drawn as .svg, .png or .html. For its data, "
                    "use `weft hang --json`.",
                    model::printable(name)));
  }
  check_export(output, options);
}

void export_hang(const hang::Diagnosis& diagnosis, const std::filesystem::path& output,
                 const ExportOptions& options) {
  check_hang_export(output, options);
  const auto compose = [&](const timeline::MeasureText& measure) {
    return compose_hang(diagnosis, options, measure);
  };
  write_whole_file(output, [&](std::ostream& out) {
    if (output.string().ends_with(".html")) return write_hang_page(diagnosis, options, out);
    if (output.string().ends_with(".png")) return paint_png(compose, options.scale, out);
    write_svg_picture(compose(estimate_width), tables::hang_headline(diagnosis), out);
  });
}

}  // namespace weft::writers
