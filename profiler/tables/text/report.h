#pragma once

#include "profiler/tables/report.h"

namespace weft::tables {

/// What to print beyond one screen.
struct ReportDetail {
  bool all = false;          ///< Every finding, rank, step and kernel.
  bool collectives = false;  ///< Every collective, and the clocks.
  bool per_step = false;     ///< Each step of each rank.

  bool operator==(const ReportDetail&) const = default;
};

/// `lead`, then `text` in lines that fit the screen, the later ones indented.
std::string paragraph(std::string_view lead, std::string_view text);

/// The run, its caveats and the part of it that is chosen.
std::string heading_text(const analysis::Analysis& analysis);

std::string report_as_text(Results results, ReportDetail detail);

}  // namespace weft::tables
