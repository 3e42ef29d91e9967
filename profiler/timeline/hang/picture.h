#pragma once

#include "profiler/analysis/hang/diagnosis.h"
#include "profiler/timeline/theme.h"

namespace weft::timeline {

/// Something in the picture that can be pointed at: a call, or a set of ranks.
struct HangItem {
  Rect rect;
  std::vector<int> ranks;  ///< Ascending.
  std::string title;
  std::vector<std::pair<std::string, std::string>> facts;  ///< Printable names and values.

  /// The title, then a line for each fact.
  std::string text() const;
};

struct HangPicture {
  Scene scene;  ///< It has a tooltip for each item, in the same order.
  std::vector<HangItem> items;
  float bottom = 0;
};

/// A page has the verdict as text of its own.
enum class Verdict : bool { kLeftOut, kShown };

/// The verdict, ranks against their calls around the fault, and the wait-for graph, from the top of
/// canvas.area down. Its size does not grow with the job.
HangPicture lay_out_hang(const hang::Diagnosis& diagnosis, const Canvas& canvas,
                         Verdict verdict = Verdict::kShown);

/// "dumps  ·  16 ranks  ·  9 groups  ·  1,280 calls read". Printable.
std::string describe_evidence(const hang::Diagnosis& diagnosis);

}  // namespace weft::timeline
