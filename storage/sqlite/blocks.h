#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "storage/model/run.h"

struct ZSTD_CCtx_s;
struct ZSTD_DCtx_s;

namespace weft::store {

inline constexpr std::size_t kBlockEvents = 1 << 16;
inline constexpr std::string_view kArgsField = "args";

/// How a block spells its numbers as LEB128 varints, before zstd. Each block starts from 0.
enum class Coding : std::uint8_t {
  kPlain,  ///< The number.
  kDelta,  ///< Its difference from the one before, zigzagged.
  kLink,   ///< 0 for kNoLink; else 1, then the difference from the last link, zigzagged.
};

/// Calls `visit(field name, column, coding)` for each column of numbers.
template <typename Events, typename Visit>
void for_each_column(Events& events, const Visit& visit) {
  visit(std::string_view("label"), events.label, Coding::kPlain);
  visit(std::string_view("track"), events.track, Coding::kPlain);
  visit(std::string_view("start_ns"), events.start_ns, Coding::kDelta);
  visit(std::string_view("duration_ns"), events.duration_ns, Coding::kPlain);
  visit(std::string_view("link"), events.link, Coding::kLink);
}

/// Turns up to kBlockEvents numbers, uint32 or int64, into one checksummed zstd frame and back.
class BlockCodec {
 public:
  BlockCodec();

  /// Valid until the next call.
  template <typename Number>
  std::string_view encode(std::span<const Number> numbers, Coding coding);

  /// Appends to `column`. False unless `frame` is whole and holds exactly `count` numbers.
  template <typename Number>
  [[nodiscard]] bool decode(std::string_view frame, std::size_t count, Coding coding,
                            std::vector<Number>& column);

 private:
  std::unique_ptr<ZSTD_CCtx_s, std::size_t (*)(ZSTD_CCtx_s*)> compressor_;
  std::unique_ptr<ZSTD_DCtx_s, std::size_t (*)(ZSTD_DCtx_s*)> decompressor_;
  std::vector<unsigned char> varints_;
  std::string frame_;
};

}  // namespace weft::store
