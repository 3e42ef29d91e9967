#include "gui/state/served/download.h"

#include <ostream>

#include "weft/error.h"

namespace weft::gui {

class Download::Buffer : public std::streambuf {
 public:
  explicit Buffer(Download& download) : download_(&download) { start_piece(); }

  bool finish_piece(bool is_last) {
    const bool is_wanted = download_->add(std::string(pbase(), pptr()), is_last);
    start_piece();
    return is_wanted;
  }

 protected:
  int_type overflow(int_type letter) override {
    if (!finish_piece(false)) return traits_type::eof();
    return letter == traits_type::eof() ? 0 : sputc(traits_type::to_char_type(letter));
  }

 private:
  // A frame may have to wait behind a piece: 50 ms at 20 Mbit/s, if it does not compress.
  static constexpr std::size_t kPieceBytes = 128 << 10;

  void start_piece() { setp(piece_.data(), piece_.data() + piece_.size()); }

  Download* download_;
  std::string piece_ = std::string(kPieceBytes, 0);
};

void Download::fill(const std::function<void(std::ostream&)>& write) {
  Buffer buffer(*this);
  std::ostream out(&buffer);
  write(out);
  if (out && buffer.finish_piece(true)) {
    std::unique_lock lock(mutex_);
    taken_.wait(lock, [&] { return pieces_.empty(); });
    if (!is_cancelled_) return;
  }
  throw Error(ErrorCode::kAborted, "The download of " + name + " broke off. Export it again.");
}

bool Download::add(std::string bytes, bool is_last) {
  constexpr std::size_t kMostWaitingPieces = 32;
  std::unique_lock lock(mutex_);
  taken_.wait(lock, [&] { return pieces_.size() < kMostWaitingPieces || is_cancelled_; });
  if (is_cancelled_) return false;
  pieces_.push_back({std::move(bytes), !has_begun_, is_last});
  has_begun_ = true;
  return true;
}

std::optional<Download::Piece> Download::take() {
  const std::lock_guard lock(mutex_);
  if (pieces_.empty()) return std::nullopt;
  Piece piece = std::move(pieces_.front());
  pieces_.pop_front();
  taken_.notify_one();
  return piece;
}

void Download::cancel() {
  const std::lock_guard lock(mutex_);
  is_cancelled_ = true;
  pieces_.clear();
  taken_.notify_one();
}

}  // namespace weft::gui
