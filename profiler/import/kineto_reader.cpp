#include "profiler/import/kineto_reader.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "profiler/import/json_parser.h"
#include "profiler/import/json_scan.h"
#include "profiler/import/pipeline.h"
#include "profiler/import/trace_document.h"

// Finding the true ends of events takes a pass over every byte on one core. So the file is cut
// where an event seems to start, and each piece is parsed in parallel as if that were so. The
// ordered merge then has proof: a piece that starts at an event and parses as a list of events also
// ends at one. Any other piece, be it header, damage or a wrong guess, takes the careful path.
namespace weft::readers {
namespace {

// Past this, reading and merging are the limit, and more threads only take memory.
constexpr std::size_t kMaxParseThreads = 16;

struct FilePiece {
  std::string text;
  std::uint64_t offset = 0;
  std::optional<EventBatch> batch;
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
    text.resize(held + source_->read(std::span(text).subspan(held)));
    if (text.empty()) return nullptr;

    if (const std::size_t cut = last_likely_event_start(text); cut != std::string::npos) {
      remainder_ = text.substr(cut);
      text.resize(cut);
    }
    piece->offset = offset_;
    offset_ += text.size();
    return piece;
  }

 private:
  ByteSource* source_;
  std::size_t piece_bytes_;
  std::string remainder_;
  std::uint64_t offset_ = 0;
};

void parse_ahead(FilePiece& piece) {
  std::string_view events = trim_space_end(piece.text);
  if (piece.offset == 0 || !events.starts_with('{') || !events.ends_with(',')) return;
  events.remove_suffix(1);
  piece.batch = parse_events(events, piece.offset);
}

void merge_piece(const FilePiece& piece, TraceDocument& document) {
  if (piece.batch && document.is_before_event()) {
    document.accept(*piece.batch, piece.text.size());
  } else {
    document.feed(piece.text);
  }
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
  return std::move(document).finish();
}

}  // namespace weft::readers
