#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace weft::model {

/// Each event's args as one line of JSON (an object, or empty for none). They stay compressed in
/// memory, since they are most of a trace and are rarely read.
class ArgsColumn {
 public:
  /// One zstd frame holding `count` lines, each ending in '\n'. The store saves it as it is.
  struct Block {
    std::uint32_t count = 0;
    std::string compressed;
  };

  /// `json` must not hold a line break.
  void append(std::string_view json);
  void append_block(Block block);
  /// Compresses what append() has gathered, so that blocks() is complete.
  void seal();

  std::size_t size() const { return sealed_count_ + pending_count_; }
  const std::vector<Block>& blocks() const { return blocks_; }

 private:
  friend class ArgsReader;

  std::vector<Block> blocks_;
  std::vector<std::size_t> first_events_;  // Of each block.
  std::size_t sealed_count_ = 0;
  std::string pending_;
  std::uint32_t pending_count_ = 0;
};

/// Reads a column, sealed or not, keeping one block open: going in event order is cheap.
class ArgsReader {
 public:
  explicit ArgsReader(const ArgsColumn& column) : column_(&column) {}

  /// Valid until the next call. Throws Error(kBadInput) if the block is damaged.
  std::string_view at(std::size_t event);

 private:
  void open_block_of(std::size_t event);

  const ArgsColumn* column_;
  std::size_t first_event_ = 0;
  std::string text_;
  std::vector<std::string_view> lines_;
};

}  // namespace weft::model
