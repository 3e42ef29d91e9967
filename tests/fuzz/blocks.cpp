#include "storage/sqlite/blocks.h"

#include <zstd.h>

#include <algorithm>
#include <cstring>

#include "tests/fuzz/targets.h"
#include "weft/error.h"

namespace weft::fuzz {
namespace {

/// Changed bytes would never pass a frame's checksum, so the input is also used as its content.
std::string frame_of(std::string_view content) {
  std::string frame(ZSTD_compressBound(content.size()), '\0');
  frame.resize(ZSTD_compress(frame.data(), frame.size(), content.data(), content.size(), 1));
  return frame;
}

template <typename Number>
void check_column(std::string_view content, std::size_t count, store::Coding coding) {
  static store::BlockCodec codec;
  for (const std::string& frame : {std::string(content), frame_of(content)}) {
    std::vector<Number> column;
    if (codec.decode(frame, count, coding, column)) {
      require(column.size() == count, "a block gives as many numbers as it should");
    }
  }
  std::vector<Number> numbers(std::min(content.size() / sizeof(Number), store::kBlockEvents));
  if (!numbers.empty())
    std::memcpy(numbers.data(), content.data(), numbers.size() * sizeof(Number));
  const std::string frame(codec.encode(std::span<const Number>(numbers), coding));
  std::vector<Number> decoded;
  require(codec.decode(frame, numbers.size(), coding, decoded) && decoded == numbers,
          "numbers come back as they were");
  require(!codec.decode(frame, numbers.size() + 1, coding, decoded), "a wrong count is noticed");
}

void check_args_block(const std::string& frame, std::uint32_t count) {
  model::ArgsColumn column;
  column.append_block({count, frame});
  model::ArgsReader reader(column);
  try {
    for (std::size_t event = 0; event < count; ++event) {
      require(reader.at(event).find('\n') == std::string_view::npos, "args are one line");
    }
  } catch (const Error& error) {
    require(error.code() == ErrorCode::kBadInput, "damaged args are bad input");
  }
}

/// The first byte is the count.
void check_blocks(std::string_view input) {
  if (input.empty()) return;
  const auto count = static_cast<unsigned char>(input[0]);
  const std::string_view content = input.substr(1);
  check_column<std::uint32_t>(content, count, store::Coding::kPlain);
  for (const auto coding : {store::Coding::kPlain, store::Coding::kDelta, store::Coding::kLink}) {
    check_column<std::int64_t>(content, count, coding);
  }
  check_args_block(std::string(content), count);
  check_args_block(frame_of(content), count);
}

}  // namespace

Target blocks_target() {
  const std::string varints = "\x01\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\x01\x01\x85\x02";
  const std::string lines = "{\"a\":1}\n\n";
  return {check_blocks,
          {"\x04" + varints, "\x02" + varints, "\x04" + frame_of(varints), "\x02" + lines,
           "\x02" + frame_of(lines)}};
}

}  // namespace weft::fuzz
