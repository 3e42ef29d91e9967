#pragma once

#include "gui/state/session/anchors.h"
#include "gui/state/session/inspector.h"
#include "profiler/analysis/diff/diff.h"

namespace weft::gui {

enum class Side : std::uint8_t { kBefore, kAfter };

constexpr Side opposite(Side side) { return side == Side::kBefore ? Side::kAfter : Side::kBefore; }

/// A diff and its tables. It stays in place, since the tables read the diff.
struct Differences {
  explicit Differences(analysis::Diff found);
  Differences(const Differences&) = delete;
  Differences& operator=(const Differences&) = delete;

  /// "Faster", "Slower", "No clear change" or "Not comparable".
  const char* verdict() const;
  /// The figure that the verdict rests on, and what chance explains of it.
  std::string headline() const;

  const analysis::Diff diff;
  SortedTable figures;
  SortedTable changes;
};

/// The open view and a second one, kept on one scale with time 0 at an anchor.
class Comparison {
 public:
  /// With another run, which takes `side`. The open view must outlive this, and stay in place.
  Comparison(View& open, std::shared_ptr<const Document> other, Side side);
  /// The unfused against the fused calls of the open run. pair_forms() must find some.
  explicit Comparison(View& open);
  struct Prediction {
    std::shared_ptr<const Document> document;  ///< Analysed already.
  };
  /// The open run above what a replay makes of it. It has no differences().
  Comparison(View& open, Prediction prediction);
  Comparison(const Comparison&) = delete;
  Comparison& operator=(const Comparison&) = delete;
  /// Gives the open view its own axis back.
  ~Comparison();

  View& view(Side side) { return side == other_side_ ? other_ : *open_; }
  std::string name(Side side);
  bool is_within_one_run() const { return is_within_one_run_; }
  void swap_sides();

  bool is_prediction() const { return is_prediction_; }
  /// Shows another in its place, with the same time in view.
  void replace(Prediction prediction);

  /// The side that keys and tabs act on.
  Side focus() const { return focus_; }
  void set_focus(Side side) { focus_ = side; }
  /// Of the view that is not the open one.
  Side other_side() const { return other_side_; }
  Inspector& other_inspector() { return other_inspector_; }

  /// Takes in what has ended in the background, and makes the view that has not moved since the
  /// last call follow the one that has.
  void update();
  bool is_busy() const { return anchors_.empty() || coming_diff_; }
  void wait();

  /// None until both runs are analysed.
  const std::vector<Anchor>& anchors() const { return anchors_; }
  std::size_t anchor() const { return anchor_; }
  void anchor_at(std::size_t index);

  /// Null while is_busy(), and if they could not be found.
  Differences* differences() { return differences_.get(); }
  const std::string& error() const { return error_; }

 private:
  void begin();
  void start_diff();
  void show(double start_ns, double span_ns);
  std::int64_t zero_ns(Side side) const;

  View* open_;
  View other_;
  Inspector other_inspector_{other_};
  Side other_side_;
  Side focus_;
  bool is_within_one_run_ = false;
  bool is_prediction_ = false;
  timeline::Arrangement followed_;  // The open view's, when a prediction last took it over.
  std::vector<Anchor> anchors_;
  std::size_t anchor_ = 0;
  timeline::Viewport shown_;  // On either side, but for its origin.
  std::unique_ptr<Task<analysis::Diff>> coming_diff_;
  std::unique_ptr<Differences> differences_;
  std::string error_;
};

}  // namespace weft::gui
