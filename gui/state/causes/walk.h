#pragma once

#include "gui/state/document.h"

/// Why an event started when it did.
namespace weft::gui {

/// One edge, and what lies behind it: one event, or a run of them along one stream or thread.
struct WalkLine {
  std::optional<analysis::EdgeKind> edge;  ///< Empty where nothing explains the time.
  bool is_observed = false;                ///< As are all edges within it.
  analysis::Interval time;
  analysis::PathSegment longest;
  std::int64_t events = 0;
  std::string text{};  ///< Printable.
};

struct Walk {
  std::string summary;                          ///< One printable sentence or two.
  std::vector<WalkLine> lines;                  ///< Back in time.
  std::vector<analysis::PathSegment> segments;  ///< In time order.
};

/// Follows the edge that let each node start, until a long pause of the host's, a node without
/// edges, or a whole step earlier. A collective starts with its transfer. The document must have
/// its report.
Walk walk_back(const Document& document, const analysis::StepClock& clock, timeline::EventRef from);

}  // namespace weft::gui
