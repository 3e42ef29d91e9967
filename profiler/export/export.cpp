#include "profiler/export/export.h"

#include <fmt/core.h>

#include <array>

#include "profiler/export/output_file.h"
#include "profiler/export/svg.h"
#include "storage/model/text.h"
#include "weft/error.h"

namespace weft::writers {
namespace {

struct Format {
  std::string_view suffix;
  void (*write)(const model::Run&, const ExportOptions&, std::ostream&);
};

constexpr std::array kFormats = {Format{".svg", write_svg}};

const Format& format_of(const std::filesystem::path& output) {
  std::string known;
  for (const Format& format : kFormats) {
    if (output.string().ends_with(format.suffix)) return format;
    known.append(known.empty() ? "" : ", ").append(format.suffix);
  }
  throw Error(ErrorCode::kInvalidArgument,
              fmt::format("cannot write {}: its suffix names no format. End the name in {}.",
                          model::printable(output.string()), known));
}

}  // namespace

void check_export_path(const std::filesystem::path& output) {
  format_of(output);
  check_output_place(output);
}

void export_run(const model::Run& run, const std::filesystem::path& output,
                const ExportOptions& options) {
  check_export_path(output);
  write_whole_file(output, [&](std::ostream& out) { format_of(output).write(run, options, out); });
}

}  // namespace weft::writers
