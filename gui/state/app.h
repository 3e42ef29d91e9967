#pragma once

#include <optional>

#include "gui/state/view.h"
#include "profiler/source/source.h"

namespace weft::gui {

/// What a key asks for.
enum class Command : std::uint8_t {
  kZoomIn,
  kZoomOut,
  kPanLeft,
  kPanRight,
  kScrollUp,
  kScrollDown,
  kFit,
  kGoBack,
  kRefresh,
  kCancel,
};

/// Everything that the window shows, and all that can be done to it. It needs no window.
class App {
 public:
  explicit App(std::filesystem::path store);

  const std::filesystem::path& store() const { return store_; }
  /// Newest first.
  const std::vector<source::RunInfo>& runs() const { return runs_; }
  /// Why the store could not be listed, or empty.
  const std::string& store_error() const { return store_error_; }
  void refresh_runs();

  /// Starts to load, in place of whatever else is open or loading.
  void open(const std::string& source);
  /// Waits for the load and shows its run. Throws what the load threw.
  void finish_loading();
  /// Shows the run if its load has ended, or keeps the failure in error().
  void poll();

  const std::string& source() const { return source_; }
  bool is_current(const source::RunInfo& run) const;
  /// At most one of these three is set.
  const Loader* loader() const { return loader_.get(); }
  View* view() { return view_ ? &*view_ : nullptr; }
  const std::string& error() const { return error_; }

  void perform(Command command);

  analysis::Rules rules;  ///< For every run that is opened from now on.
  timeline::Theme theme = timeline::kLightTheme;
  double zoom_anchor = 0.5;  ///< Where in the plot the keys zoom: at the pointer, if it is there.

 private:
  std::filesystem::path store_;
  std::vector<source::RunInfo> runs_;
  std::string store_error_;
  std::string source_;
  std::unique_ptr<Loader> loader_;
  std::optional<View> view_;
  std::string error_;
};

}  // namespace weft::gui
