#include "storage/model/args.h"

#include <zstd.h>

#include <algorithm>
#include <memory>

#include "weft/error.h"

namespace weft::model {
namespace {

// Small enough to open on a click, large enough for zstd to find the repetition.
constexpr std::size_t kArgsBlockBytes = 256 << 10;
constexpr std::size_t kMaxArgsBlockBytes = std::size_t{1} << 30;

[[noreturn]] void throw_damaged_args() {
  throw Error(ErrorCode::kBadInput, "a block of event args is damaged. Import the trace again.");
}

std::string decompress_args(const std::string& compressed) {
  const auto bytes = ZSTD_getFrameContentSize(compressed.data(), compressed.size());
  // No zstd block grows more, so a false size is found before memory is taken for it.
  constexpr std::size_t kMaxGrowth = ZSTD_BLOCKSIZE_MAX / 4;
  if (bytes > kMaxArgsBlockBytes || bytes > compressed.size() * kMaxGrowth) throw_damaged_args();
  std::string text(bytes, '\0');
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                                  ZSTD_freeDCtx);
  if (!context) throw std::bad_alloc();
  if (ZSTD_decompressDCtx(context.get(), text.data(), bytes, compressed.data(),
                          compressed.size()) != bytes) {
    throw_damaged_args();
  }
  return text;
}

}  // namespace

void ArgsColumn::append(std::string_view json) {
  pending_.append(json).push_back('\n');
  ++pending_count_;
  if (pending_.size() >= kArgsBlockBytes) seal();
}

void ArgsColumn::append_block(Block block) {
  seal();
  first_events_.push_back(sealed_count_);
  sealed_count_ += block.count;
  blocks_.push_back(std::move(block));
}

void ArgsColumn::seal() {
  if (pending_count_ == 0) return;
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                                  ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, 1);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  const std::size_t room = ZSTD_compressBound(pending_.size());
  const auto frame = std::make_unique_for_overwrite<char[]>(room);
  const std::size_t bytes =
      ZSTD_compress2(context.get(), frame.get(), room, pending_.data(), pending_.size());
  if (ZSTD_isError(bytes) != 0) throw Error(ErrorCode::kSystem, ZSTD_getErrorName(bytes));
  Block block{pending_count_, std::string(frame.get(), bytes)};
  std::string().swap(pending_);  // Assigning would keep its memory.
  pending_count_ = 0;
  append_block(std::move(block));
}

std::string_view ArgsReader::at(std::size_t event) {
  if (event < first_event_ || event - first_event_ >= lines_.size()) open_block_of(event);
  return lines_.at(event - first_event_);
}

void ArgsReader::open_block_of(std::size_t event) {
  lines_.clear();
  std::size_t count = column_->pending_count_;
  if (event >= column_->sealed_count_) {
    first_event_ = column_->sealed_count_;
    text_ = column_->pending_;
  } else {
    const auto& firsts = column_->first_events_;
    const auto index = std::upper_bound(firsts.begin(), firsts.end(), event) - firsts.begin() - 1;
    first_event_ = firsts[index];
    count = column_->blocks_[index].count;
    text_ = decompress_args(column_->blocks_[index].compressed);
  }
  std::string_view rest = text_;
  for (auto end = rest.find('\n'); end != std::string_view::npos; end = rest.find('\n')) {
    lines_.push_back(rest.substr(0, end));
    rest.remove_prefix(end + 1);
  }
  if (lines_.size() != count) {
    lines_.clear();
    throw_damaged_args();
  }
}

}  // namespace weft::model
