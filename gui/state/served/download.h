#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <iosfwd>
#include <mutex>
#include <optional>
#include <string>

namespace weft::gui {

/// An export on its way to a browser. One thread writes it and another takes it in pieces. The
/// writer waits for the taker, so the export is never whole in memory, nor ever on a disk.
class Download {
 public:
  struct Piece {
    std::string bytes;
    bool is_first = false;
    bool is_last = false;  ///< A download that fails has no last piece.
  };

  explicit Download(std::string file_name) : name(std::move(file_name)) {}

  /// Throws what `write` throws, or Error(kAborted) after cancel().
  void fill(const std::function<void(std::ostream&)>& write);
  /// Empty if none is ready.
  std::optional<Piece> take();
  void cancel();

  const std::string name;

 private:
  class Buffer;

  /// False once it is cancelled.
  bool add(std::string bytes, bool is_last);

  std::mutex mutex_;
  std::condition_variable taken_;
  std::deque<Piece> pieces_;
  bool has_begun_ = false;
  bool is_cancelled_ = false;
};

}  // namespace weft::gui
