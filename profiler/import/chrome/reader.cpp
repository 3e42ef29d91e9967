#include "profiler/import/chrome/reader.h"

#include <algorithm>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "profiler/import/chrome/dialects.h"
#include "profiler/import/chrome/document.h"
#include "profiler/import/format.h"
#include "profiler/import/input_error.h"
#include "profiler/import/pipeline.h"
#include "profiler/import/ranks/passes.h"

// Finding the true ends of events takes a pass over every byte on one core. So the file is cut
// where an event seems to start, and each piece is read in parallel as if that were so, repairs
// included. The ordered merge then has proof: if the text before a piece ended between two events,
// the guess was right. Any other piece is read again, in order.
namespace weft::readers {
namespace {

struct FilePiece {
  std::string buffer;
  std::string_view text;
  std::uint64_t offset = 0;
  Sequel sequel = Sequel::kUnknown;
  EventBatch batch;
  std::size_t batch_bytes = 0;
};

class Splitter {
 public:
  Splitter(ByteSource& source, std::size_t piece_bytes)
      : source_(&source), piece_bytes_(piece_bytes) {}

  /// Null at the end.
  std::shared_ptr<FilePiece> next() {
    auto piece = std::make_shared<FilePiece>();
    const std::size_t held = remainder_.size();
    piece->buffer = take_buffer();
    if (piece->buffer.size() < held + piece_bytes_) piece->buffer.resize(held + piece_bytes_);
    remainder_.copy(piece->buffer.data(), held);
    remainder_.clear();
    std::string_view& text = piece->text;
    text = {piece->buffer.data(), held + read({piece->buffer.data() + held, piece_bytes_})};
    if (text.empty()) return nullptr;

    if (const std::size_t cut = last_likely_event_start(text); cut != std::string::npos) {
      remainder_ = text.substr(cut);
      text = text.substr(0, cut);
      piece->sequel = Sequel::kEventStart;
    }
    piece->offset = offset_;
    offset_ += text.size();
    return piece;
  }

  /// From any thread. Fresh memory for each piece would cost as much as reading into it.
  void recycle(std::string buffer) {
    const std::lock_guard lock(spares_mutex_);
    spares_.push_back(std::move(buffer));
  }

  /// Why the bytes ended early, if they did.
  const std::string& stream_damage() const { return stream_damage_; }

 private:
  std::string take_buffer() {
    const std::lock_guard lock(spares_mutex_);
    if (spares_.empty()) return {};
    std::string buffer = std::move(spares_.back());
    spares_.pop_back();
    return buffer;
  }

  std::size_t read(std::span<char> out) {
    try {
      return source_->read(out);
    } catch (const BrokenStream& error) {
      stream_damage_ = error.what();
      return 0;
    }
  }

  ByteSource* source_;
  std::size_t piece_bytes_;
  std::string remainder_;
  std::string stream_damage_;
  std::uint64_t offset_ = 0;
  std::mutex spares_mutex_;
  std::vector<std::string> spares_;
};

void parse_ahead(FilePiece& piece) {
  if (piece.offset == 0 || !piece.text.starts_with('{')) return;
  try {
    const ListProgress progress =
        read_event_list(piece.text, piece.offset, piece.sequel, piece.batch);
    // The document must see the list's end for itself.
    if (progress.stop == ListStop::kMoreText) piece.batch_bytes = progress.bytes;
  } catch (const BadFile&) {
    piece.batch_bytes = 0;  // If the guess was right, reading in order meets the same limit.
  }
}

void merge_piece(const FilePiece& piece, TraceDocument& document) {
  std::string_view text = piece.text;
  if (piece.batch_bytes > 0 && document.is_before_event()) {
    document.accept(piece.batch, piece.batch_bytes);
    text.remove_prefix(piece.batch_bytes);
  }
  document.feed(text, piece.sequel);
}

/// An object's events can follow a header of any length, so the reader has the last word.
bool is_chrome_json(std::string_view head) {
  const std::string_view json = json_start(head);
  return json.starts_with('{') || (json.starts_with('[') && mentions(json, R"("ph")"));
}

model::Run read_chrome_json(ByteSource& source, const InputFile& file, std::size_t threads) {
  model::Run run = read_kineto(source, {.threads = threads, .expected_bytes = file.bytes});
  if (split_merged_ranks(run) || split_jax_devices(run)) return run;
  split_device_ranks(run);
  categorise_ascend_rows(run);
  return run;
}

const RegisteredFormat kChromeJson({
    .name = "kineto",
    .priority = Priority::kFallback,
    .matches = is_chrome_json,
    .read = read_chrome_json,
});

}  // namespace

model::Run read_kineto(ByteSource& source, const ReadOptions& options) {
  Splitter splitter(source, options.piece_bytes);
  TraceDocument document(options.expected_bytes);
  run_pipeline(options.threads, [&]() -> ParallelStep {
    const std::shared_ptr<FilePiece> piece = splitter.next();
    if (!piece) return {};
    return [&, piece]() -> OrderedStep {
      parse_ahead(*piece);
      return [&, piece] {
        merge_piece(*piece, document);
        splitter.recycle(std::move(piece->buffer));
      };
    };
  });
  const std::string& damage = splitter.stream_damage();
  try {
    model::Run run = std::move(document).finish();
    if (!damage.empty()) run.warn("broken_stream", damage + " What came before is kept");
    return run;
  } catch (const NotATrace&) {
    if (damage.empty()) throw;
    throw BadFile(damage);
  }
}

}  // namespace weft::readers
