#include "profiler/import/kineto_reader.h"

#include <algorithm>
#include <memory>
#include <string>
#include <utility>

#include "profiler/import/event_list.h"
#include "profiler/import/input_error.h"
#include "profiler/import/json_scan.h"
#include "profiler/import/pipeline.h"
#include "profiler/import/trace_document.h"

// Finding the true ends of events takes a pass over every byte on one core. So the file is cut
// where an event seems to start, and each piece is read in parallel as if that were so, repairs
// included. The ordered merge then has proof: if the text before a piece ended between two events,
// the guess was right. Any other piece is read again, in order.
namespace weft::readers {
namespace {

// Past this, reading and merging are the limit, and more threads only take memory.
constexpr std::size_t kMaxParseThreads = 16;

struct FilePiece {
  std::string text;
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
    std::string& text = piece->text;
    text = std::exchange(remainder_, {});
    const std::size_t held = text.size();
    text.resize(held + piece_bytes_);
    text.resize(held + read(std::span(text).subspan(held)));
    if (text.empty()) return nullptr;

    if (const std::size_t cut = last_likely_event_start(text); cut != std::string::npos) {
      remainder_ = text.substr(cut);
      text.resize(cut);
      piece->sequel = Sequel::kEventStart;
    }
    piece->offset = offset_;
    offset_ += text.size();
    return piece;
  }

  /// Why the bytes ended early, if they did.
  const std::string& stream_damage() const { return stream_damage_; }

 private:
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

}  // namespace

model::Run read_kineto(ByteSource& source, const ReadOptions& options) {
  Splitter splitter(source, options.piece_bytes);
  TraceDocument document;
  run_pipeline(std::min(options.threads, kMaxParseThreads), [&]() -> ParallelStep {
    const std::shared_ptr<FilePiece> piece = splitter.next();
    if (!piece) return {};
    return [piece, &document]() -> OrderedStep {
      parse_ahead(*piece);
      return [piece, &document] { merge_piece(*piece, document); };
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
