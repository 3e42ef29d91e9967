#pragma once

#include "gui/frame.h"
#include "gui/input_queue.h"
#include "gui/serve/draw_lists.h"
#include "gui/serve/link.h"
#include "gui/serve/parse/messages.h"
#include "gui/serve/send_window.h"

namespace weft::serve {

/// What all pages start from.
struct Site {
  std::filesystem::path store;
  analysis::Rules rules;
  gui::SharedRuns runs;
  gui::Settings settings;
  std::optional<float> scale;  ///< In place of the screen's density.
  Fields first_link;           ///< For a URL that names no place.
};

/// The viewer behind one browser tab. It knows no socket, and outlives a connection.
///
/// What it sends is gzipped: a line of JSON, whose "kind" is "atlas", "frame" or "piece", and then
/// the glyphs' coverage, what FrameEncoder makes, or part of a download.
class Page {
 public:
  /// The site must outlive it.
  explicit Page(Site& site);

  /// Forgets what the browser has, so that a new connection gets everything.
  void disconnect();
  /// False if more input is waiting than a person can give.
  bool receive(const PageMessage& message);
  /// Empty while nothing has changed, and while too much is under way.
  std::optional<std::string> next_message();

  /// Takes in background work. Call it now and then while is_busy().
  void poll();
  bool is_busy() const { return was_busy_ || app_.is_busy() || follower_; }
  /// Until then, destroying it would hold up the other pages.
  bool has_ended_export();

 private:
  /// What belongs to one connection.
  struct Connection {
    SendWindow window;
    FrameEncoder encoder;
    gui::Size pixels = {0, 0};
    bool has_atlas = false;
    std::string last_state;
    std::int64_t inputs = 0;  ///< Messages so far, "got" aside. Each frame says how many it shows.
  };

  void resize(std::int64_t width, std::int64_t height, float density);
  void go_to(const std::string& fields);
  void set_modifiers(std::int64_t bits);
  void move_pointer(const std::vector<std::int64_t>& numbers);
  void play();
  std::string atlas_message();
  std::optional<std::string> frame_message();
  std::optional<std::string> piece_message();

  Site* site_;
  gui::App app_;
  std::optional<gui::Context> context_;
  float scale_ = 0;
  gui::InputQueue input_;
  std::int64_t buttons_ = 0;
  std::int64_t modifiers_ = 0;
  std::string clipboard_;
  std::optional<std::string> copied_;
  bool has_started_ = false;
  std::optional<LinkFollower> follower_;
  bool needs_frame_ = false;
  bool was_busy_ = false;
  Connection connection_;
};

}  // namespace weft::serve
