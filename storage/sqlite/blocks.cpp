#include "storage/sqlite/blocks.h"

#include <zstd.h>

#include <new>

#include "storage/model/varint.h"
#include "weft/error.h"

namespace weft::store {
namespace {

constexpr std::size_t kMaxBytesPerNumber = 1 + model::kMaxVarintBytes;  // With a link's tag.
constexpr auto kNoLinkBits = static_cast<std::uint64_t>(model::kNoLink);

using model::unzigzag;
using model::zigzag;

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
    out = model::put_varint(out, coding == Coding::kPlain ? bits : zigzag(bits - previous));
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

  model::VarintReader reader(varints_.data(), bytes);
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
