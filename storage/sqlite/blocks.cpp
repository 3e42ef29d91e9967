#include "storage/sqlite/blocks.h"

#include <zstd.h>

#include <new>

#include "weft/error.h"

namespace weft::store {
namespace {

constexpr std::size_t kMaxBytesPerNumber = 11;  // A link's tag and a 64-bit varint.
constexpr auto kNoLinkBits = static_cast<std::uint64_t>(model::kNoLink);

// Differences wrap around, so any two numbers have one.
std::uint64_t zigzag(std::uint64_t delta) { return delta << 1U ^ (0 - (delta >> 63U)); }
std::uint64_t unzigzag(std::uint64_t code) { return code >> 1U ^ (0 - (code & 1U)); }

unsigned char* put_varint(unsigned char* out, std::uint64_t number) {
  for (; number >= 0x80; number >>= 7U) *out++ = static_cast<unsigned char>(number | 0x80U);
  *out++ = static_cast<unsigned char>(number);
  return out;
}

class VarintReader {
 public:
  VarintReader(const unsigned char* data, std::size_t bytes) : next_(data), end_(data + bytes) {}

  std::uint64_t read() {
    if (next_ != end_ && *next_ < 0x80) return *next_++;
    std::uint64_t number = 0;
    for (unsigned shift = 0; shift < 64 && next_ != end_; shift += 7) {
      const std::uint64_t byte = *next_++;
      number |= (byte & 0x7FU) << shift;
      if (byte < 0x80) return number;
    }
    failed_ = true;
    return 0;
  }

  bool ended_cleanly() const { return !failed_ && next_ == end_; }

 private:
  const unsigned char* next_;
  const unsigned char* end_;
  bool failed_ = false;
};

}  // namespace

BlockCodec::BlockCodec()
    : compressor_(ZSTD_createCCtx(), ZSTD_freeCCtx),
      decompressor_(ZSTD_createDCtx(), ZSTD_freeDCtx),
      varints_(kBlockEvents * kMaxBytesPerNumber) {
  if (!compressor_ || !decompressor_) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_compressionLevel, 1);
  ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_checksumFlag, 1);
}

template <typename Number>
std::string_view BlockCodec::encode(std::span<const Number> numbers, Coding coding) {
  if (numbers.size() > kBlockEvents) throw Error(ErrorCode::kInvalidArgument, "block too long");
  unsigned char* out = varints_.data();
  std::uint64_t previous = 0;
  for (const Number number : numbers) {
    const auto bits = static_cast<std::uint64_t>(number);
    if (coding == Coding::kLink) {
      *out++ = bits == kNoLinkBits ? 0 : 1;
      if (bits == kNoLinkBits) continue;
    }
    out = put_varint(out, coding == Coding::kPlain ? bits : zigzag(bits - previous));
    previous = bits;
  }
  const auto raw_bytes = static_cast<std::size_t>(out - varints_.data());
  frame_.resize(ZSTD_compressBound(raw_bytes));
  const std::size_t bytes =
      ZSTD_compress2(compressor_.get(), frame_.data(), frame_.size(), varints_.data(), raw_bytes);
  if (ZSTD_isError(bytes) != 0) throw Error(ErrorCode::kSystem, ZSTD_getErrorName(bytes));
  return {frame_.data(), bytes};
}

template <typename Number>
bool BlockCodec::decode(std::string_view frame, std::size_t count, Coding coding,
                        std::vector<Number>& column) {
  if (count > kBlockEvents) return false;
  const std::size_t bytes = ZSTD_decompressDCtx(decompressor_.get(), varints_.data(),
                                                varints_.size(), frame.data(), frame.size());
  if (ZSTD_isError(bytes) != 0) return false;

  VarintReader reader(varints_.data(), bytes);
  column.resize(column.size() + count);
  std::uint64_t bits = 0;
  for (Number& number : std::span(column).last(count)) {
    if (coding == Coding::kLink && reader.read() == 0) {
      number = static_cast<Number>(kNoLinkBits);
      continue;
    }
    bits = coding == Coding::kPlain ? reader.read() : bits + unzigzag(reader.read());
    number = static_cast<Number>(bits);
    if (static_cast<std::uint64_t>(number) != bits) return false;
  }
  return reader.ended_cleanly();
}

template std::string_view BlockCodec::encode(std::span<const std::uint32_t>, Coding);
template std::string_view BlockCodec::encode(std::span<const std::int64_t>, Coding);
template bool BlockCodec::decode(std::string_view, std::size_t, Coding,
                                 std::vector<std::uint32_t>&);
template bool BlockCodec::decode(std::string_view, std::size_t, Coding, std::vector<std::int64_t>&);

}  // namespace weft::store
