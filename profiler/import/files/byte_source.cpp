#include "profiler/import/files/byte_source.h"

#include <fmt/format.h>
#include <isa-l/igzip_lib.h>
#include <zstd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <utility>
#include <vector>

#include "profiler/import/input_error.h"

namespace weft::readers {
namespace {

constexpr std::string_view kGzipMagic = "\x1f\x8b";
constexpr std::string_view kZstdMagic = "\x28\xb5\x2f\xfd";
constexpr std::string_view kZstdSkippableMagic = "\x50\x2a\x4d\x18";  // pzstd begins with one.

class FileSource final : public ByteSource {
 public:
  FileSource(const std::filesystem::path& path, OnRead on_read)
      : on_read_(std::move(on_read)), file_(path == "-" ? stdin : std::fopen(path.c_str(), "rbe")) {
    if (!file_) throw BadFile(unreadable({errno, std::generic_category()}));
  }

 private:
  struct Close {
    void operator()(std::FILE* file) const {
      if (file != stdin) static_cast<void>(std::fclose(file));
    }
  };

  std::size_t read_some(std::span<char> out) override {
    const std::size_t bytes = std::fread(out.data(), 1, out.size(), file_.get());
    if (std::ferror(file_.get()) != 0) throw BadFile(unreadable({errno, std::generic_category()}));
    if (on_read_) on_read_(bytes);
    return bytes;
  }

  OnRead on_read_;
  std::unique_ptr<std::FILE, Close> file_;
};

/// Holds the part of a compressed file that a decoder has yet to take.
class Decoder : public ByteSource {
 protected:
  Decoder(std::unique_ptr<ByteSource> source, std::string_view format)
      : source_(std::move(source)), format_(format) {}

  /// Empty only at the end.
  std::span<char> available() {
    if (rest_.empty()) rest_ = std::span(buffer_).first(source_->read(buffer_));
    return rest_;
  }

  void consume(std::size_t bytes) {
    rest_ = rest_.subspan(bytes);
    offset_ += bytes;
  }

  /// Counts what the decoder made of it.
  std::size_t produce(std::size_t bytes) {
    produced_ += bytes;
    if (produced_ > kFreeExpansionBytes && produced_ / kMaxExpansion > offset_) {
      throw BadFile(fmt::format(
          "the first {} bytes of {} data expand over {} times, which is past weft's limit. If it "
          "is a real trace, decompress it first.",
          offset_, format_, kMaxExpansion));
    }
    return bytes;
  }

  [[noreturn]] void fail(std::string_view state) const {
    throw BrokenStream(fmt::format("the {} data is {} at byte {}", format_, state, offset_));
  }

 private:
  std::unique_ptr<ByteSource> source_;
  std::string_view format_;
  std::vector<char> buffer_ = std::vector<char>(kReadBlockBytes);
  std::span<char> rest_;
  std::uint64_t offset_ = 0;
  std::uint64_t produced_ = 0;
};

class GzipSource final : public Decoder {
 public:
  explicit GzipSource(std::unique_ptr<ByteSource> source) : Decoder(std::move(source), "gzip") {
    start_member();
  }

 private:
  void start_member() {
    isal_inflate_init(&state_);
    state_.crc_flag = ISAL_GZIP;
  }

  /// Block devices and archivers pad the last member with zeros.
  bool has_another_member() {
    while (!available().empty() && available().front() == 0) consume(1);
    return !available().empty();
  }

  std::size_t read_some(std::span<char> out) override {
    const auto room = static_cast<std::uint32_t>(std::min<std::size_t>(out.size(), UINT32_MAX));
    while (true) {
      if (is_damaged_) fail("damaged");
      if (state_.block_state == ISAL_BLOCK_FINISH) {
        if (!has_another_member()) return 0;
        start_member();
      }
      const std::span<char> in = available();
      state_.next_in = reinterpret_cast<std::uint8_t*>(in.data());
      state_.avail_in = static_cast<std::uint32_t>(in.size());
      state_.next_out = reinterpret_cast<std::uint8_t*>(out.data());
      state_.avail_out = room;
      const int status = isal_inflate(&state_);
      consume(in.size() - state_.avail_in);
      is_damaged_ = status != ISAL_DECOMP_OK;
      if (state_.avail_out < room) return produce(room - state_.avail_out);
      if (in.empty() && state_.block_state != ISAL_BLOCK_FINISH) fail("cut off");
    }
  }

  inflate_state state_{};
  bool is_damaged_ = false;
};

class ZstdSource final : public Decoder {
 public:
  explicit ZstdSource(std::unique_ptr<ByteSource> source) : Decoder(std::move(source), "zstd") {
    if (!context_) throw std::bad_alloc();
  }

 private:
  std::size_t read_some(std::span<char> out) override {
    // What a failing call has written is lost, so a call gets room for one block only.
    ZSTD_outBuffer output{out.data(), std::min(out.size(), ZSTD_DStreamOutSize()), 0};
    while (output.pos == 0) {
      const std::span<char> in = available();
      if (in.empty() && !in_frame_) break;
      ZSTD_inBuffer input{in.data(), in.size(), 0};
      const std::size_t wanted = ZSTD_decompressStream(context_.get(), &output, &input);
      consume(input.pos);
      if (ZSTD_isError(wanted) != 0) fail("damaged");
      in_frame_ = wanted != 0;
      if (in.empty() && in_frame_ && output.pos == 0) fail("cut off");
    }
    return produce(output.pos);
  }

  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  bool in_frame_ = false;
};

}  // namespace

std::size_t ByteSource::read(std::span<char> out) {
  const std::size_t bytes = peeked_.copy(out.data(), out.size());
  peeked_.erase(0, bytes);
  const std::size_t filled = bytes + fill(out.subspan(bytes));
  if (filled == 0 && broken_) std::rethrow_exception(broken_);
  return filled;
}

std::string_view ByteSource::peek(std::size_t bytes) {
  if (const std::size_t held = peeked_.size(); held < bytes) {
    peeked_.resize(bytes);
    peeked_.resize(held + fill(std::span(peeked_).subspan(held)));
  }
  if (peeked_.empty() && broken_) std::rethrow_exception(broken_);
  return std::string_view(peeked_).substr(0, bytes);
}

std::size_t ByteSource::fill(std::span<char> out) {
  std::size_t filled = 0;
  try {
    while (filled < out.size() && !broken_) {
      const std::size_t bytes = read_some(out.subspan(filled));
      if (bytes == 0) break;
      filled += bytes;
    }
  } catch (const BrokenStream&) {
    broken_ = std::current_exception();
  }
  return filled;
}

std::unique_ptr<ByteSource> open_bytes(const std::filesystem::path& path, OnRead on_read) {
  auto file = std::make_unique<FileSource>(path, std::move(on_read));
  const std::string_view magic = file->peek(kZstdMagic.size());
  if (magic.starts_with(kGzipMagic)) return std::make_unique<GzipSource>(std::move(file));
  if (magic == kZstdMagic || magic == kZstdSkippableMagic)
    return std::make_unique<ZstdSource>(std::move(file));
  return file;
}

}  // namespace weft::readers
