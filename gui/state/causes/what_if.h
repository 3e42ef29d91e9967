#pragma once

#include "gui/state/session/view.h"
#include "profiler/analysis/whatif/changes.h"

namespace weft::gui {

/// What the sliders and the switches say.
struct Levers {
  /// As `weft whatif --scale` spells them. The last slider is for `label`.
  static constexpr std::array kKinds = {"communication", "compute", "host", "data_loading"};
  static constexpr float kLargestFactor = 2;

  std::array<float, kKinds.size() + 1> factors = {1, 1, 1, 1, 1};
  std::string pattern;      ///< The names that the last slider scales. Empty until one is selected.
  std::optional<int> rank;  ///< A rank's number, for the next two.
  bool only_rank = false;
  bool like_peers = false;
  bool no_host_syncs = false;

  analysis::Changes changes() const;
  /// As flags of `weft whatif`. None if they change nothing.
  std::vector<std::string> flags() const;
  /// Moves one slider. Throws Error(kInvalidArgument) for several ranks.
  void set(const analysis::Scale& scale);
};

/// One line for a shell, with each word quoted if it needs that.
std::string shell_line(const std::vector<std::string>& words);

/// Replays a view's run with the levers' changes, in the background: first for the step's time,
/// then for a timeline. Positions that the levers pass through meanwhile are skipped.
class WhatIf {
 public:
  /// The view must outlive this, and stay in place.
  explicit WhatIf(const View& view) : view_(&view) {}

  /// The rank and the name follow the selection, while nothing that is switched on depends on them.
  void follow_selection();
  /// Puts the levers back, and forgets the prediction at once.
  void reset();

  /// Takes in what has ended, and starts what is due. Call it for each frame while is_busy().
  void update();
  bool is_busy() const;
  void wait();

  /// The latest, which lag behind the levers while is_busy(). Null while those change nothing.
  const analysis::Replayed* outcome() const { return outcome_.get(); }
  const std::shared_ptr<const Document>& predicted() const { return predicted_; }
  const std::string& error() const { return error_; }

  Levers levers;

 private:
  using SharedOutcome = std::shared_ptr<const analysis::Replayed>;

  void take_results();
  void start_replay(const Replay& replay);
  void start_timeline();

  const View* view_;
  std::vector<std::string> asked_;  // The flags of the last replay that was started.
  SharedOutcome outcome_;
  bool needs_timeline_ = false;
  std::shared_ptr<const Document> predicted_;
  std::string error_;
  std::unique_ptr<Task<SharedOutcome>> replaying_;
  std::unique_ptr<Loader> drawing_;
};

}  // namespace weft::gui
