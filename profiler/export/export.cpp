#include "profiler/export/export.h"

#include <fmt/format.h>

#include <array>
#include <ostream>

#include "profiler/export/chrome_json.h"
#include "profiler/export/csv.h"
#include "profiler/export/gzip.h"
#include "profiler/export/html.h"
#include "profiler/export/output_file.h"
#include "profiler/export/perfetto.h"
#include "profiler/export/png.h"
#include "profiler/export/svg.h"
#include "storage/model/text.h"
#include "weft/error.h"

namespace weft::writers {
namespace {

/// Refuses bytes once `stop` is requested, since the writers end early when their stream fails.
class StoppableBuffer : public std::streambuf {
 public:
  StoppableBuffer(std::streambuf& target, std::stop_token stop)
      : target_(target), stop_(std::move(stop)) {}

 private:
  std::streamsize xsputn(const char* bytes, std::streamsize count) override {
    return stop_.stop_requested() ? 0 : target_.sputn(bytes, count);
  }
  int_type overflow(int_type byte) override {
    return target_.sputc(traits_type::to_char_type(byte));
  }

  std::streambuf& target_;
  std::stop_token stop_;
};

void write_gzipped_json(const analysis::Analysis& analysis, const ExportOptions& options,
                        std::ostream& out) {
  write_gzipped(out, [&](std::ostream& plain) { write_chrome_json(analysis, options, plain); });
}

constexpr std::array kFormats = {
    Format{".svg", "Picture that scales", write_svg},
    Format{".png", "Picture", write_png},
    Format{".html", "Report as one page", write_html},
    Format{".pftrace", "Perfetto trace", write_perfetto},
    Format{".json", "Chrome trace, which weft reads back", write_chrome_json},
    Format{".json.gz", "Chrome trace, compressed", write_gzipped_json},
    Format{".csv", "Table with a line for each event", write_csv}};

void check_between(const char* option, std::int64_t value, std::int64_t least, std::int64_t most) {
  if (value >= least && value <= most) return;
  throw Error(ErrorCode::kInvalidArgument,
              fmt::format("{} {}: choose from {} to {}.", option, value, least, most));
}

/// An export can be cut down and drops what weft does not read, so it never replaces its trace.
void check_is_no_source(const model::Run& run, const std::filesystem::path& output) {
  for (const model::Rank& rank : run.ranks) {
    const auto file = rank.attributes.find(model::attribute::kFile);
    std::error_code missing;
    if (file != rank.attributes.end() && equivalent(output, file->second, missing)) {
      throw Error(ErrorCode::kInvalidArgument,
                  fmt::format("cannot write {}: the run was read from it. Choose another name.",
                              model::printable(output.string())));
    }
  }
}

}  // namespace

std::span<const Format> formats() { return kFormats; }

const Format* find_format(std::string_view file_name) {
  for (const Format& format : kFormats) {
    if (file_name.ends_with(format.suffix)) return &format;
  }
  return nullptr;
}

const Format& format_of(const std::filesystem::path& output) {
  if (const Format* format = find_format(output.string())) return *format;
  std::string known;
  for (const Format& format : kFormats) {
    known.append(known.empty() ? "" : ", ").append(format.suffix);
  }
  throw Error(ErrorCode::kInvalidArgument,
              fmt::format("cannot write {}: its suffix names no format. End the name in {}.",
                          model::printable(output.string()), known));
}

void check_export(const std::filesystem::path& output, const ExportOptions& options) {
  format_of(output);
  check_output_place(output);
  check_between("--width", options.width, 600, 8000);
  check_between("--scale", options.scale, 1, 4);
  if (options.theme != "light" && options.theme != "dark") {
    throw Error(ErrorCode::kInvalidArgument,
                fmt::format("--theme {}: choose light or dark.", model::printable(options.theme)));
  }
}

void export_run(const analysis::Analysis& analysis, const std::filesystem::path& output,
                const ExportOptions& options) {
  check_export(output, options);
  check_is_no_source(analysis.run(), output);
  write_whole_file(output, [&](std::ostream& file) {
    StoppableBuffer buffer(*file.rdbuf(), options.stop);
    std::ostream out(&buffer);
    format_of(output).write(analysis, options, out);
    if (options.stop.stop_requested())
      throw Error(ErrorCode::kAborted, "the export was cancelled.");
    file.setstate(out.rdstate());
  });
}

void export_selection(model::Run& run, const analysis::Analysis& analysis,
                      const std::filesystem::path& output, ExportOptions options) {
  const std::string name = run.name;
  const std::string& steps = analysis.selection().steps;
  options.window = analysis.window();
  if (!steps.empty())
    run.name += (steps.find_first_of(",-") == std::string::npos ? ", step " : ", steps ") + steps;
  try {
    export_run(analysis, output, options);
  } catch (...) {
    run.name = name;
    throw;
  }
  run.name = name;
}

}  // namespace weft::writers
