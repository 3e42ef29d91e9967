#include "profiler/cli/buffered_output.h"

#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstring>

#include "storage/model/temporary.h"
#include "weft/error.h"

namespace weft::cli {
namespace {

/// Returns how much of `text` the reader took. A pipe that is ready takes PIPE_BUF at once.
std::size_t write_while_ready(std::string_view text, int timeout_ms) {
  std::size_t sent = 0;
  pollfd output{.fd = STDOUT_FILENO, .events = POLLOUT};
  while (sent < text.size() && (poll(&output, 1, timeout_ms) > 0 || timeout_ms < 0)) {
    const std::size_t count = std::min<std::size_t>(text.size() - sent, PIPE_BUF);
    const ssize_t bytes = ::write(STDOUT_FILENO, text.data() + sent, count);
    if (bytes < 0 && errno != EINTR && errno != EAGAIN) {
      throw Error(ErrorCode::kSystem,
                  fmt::format("cannot write to standard output: {}", std::strerror(errno)));
    }
    sent += static_cast<std::size_t>(std::max<ssize_t>(bytes, 0));
  }
  return sent;
}

[[noreturn]] void throw_no_room_for_output() {
  throw Error(ErrorCode::kSystem,
              "the result does not fit in the temporary folder while its reader is busy. Set "
              "TMPDIR, or redirect the output to a file.");
}

}  // namespace

void BufferedOutput::write(std::string_view text) {
  send(0);
  if (sent_ == size_) {
    sent_ = size_ = 0;
    text.remove_prefix(write_while_ready(text, 0));
  }
  if (text.empty()) return;
  if (!file_) {
    const model::Temporary folder(model::make_temporary_folder());  // The open file outlives it.
    file_.reset(std::fopen((folder.path() / "rows").c_str(), "w+e"));
  }
  if (!file_ || pwrite(fileno(file_.get()), text.data(), text.size(), size_) != std::ssize(text)) {
    throw_no_room_for_output();
  }
  size_ += std::ssize(text);
}

void BufferedOutput::send(int timeout_ms) {
  std::array<char, 64 << 10> block{};
  while (sent_ < size_) {
    const std::size_t wanted = std::min<std::size_t>(block.size(), size_ - sent_);
    if (pread(fileno(file_.get()), block.data(), wanted, sent_) != static_cast<ssize_t>(wanted)) {
      throw_no_room_for_output();
    }
    const std::size_t taken = write_while_ready({block.data(), wanted}, timeout_ms);
    sent_ += static_cast<off_t>(taken);
    if (taken < wanted) return;
  }
}

}  // namespace weft::cli
