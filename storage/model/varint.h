#pragma once

#include <cstddef>
#include <cstdint>

/// Unsigned LEB128: seven bits to a byte, the lowest first.
namespace weft::model {

inline constexpr std::size_t kMaxVarintBytes = 10;

// Differences wrap around, so any two numbers have one.
inline std::uint64_t zigzag(std::uint64_t delta) { return delta << 1U ^ (0 - (delta >> 63U)); }
inline std::uint64_t unzigzag(std::uint64_t code) { return code >> 1U ^ (0 - (code & 1U)); }

template <typename Output>
Output put_varint(Output out, std::uint64_t number) {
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

  bool at_end() const { return next_ == end_; }
  bool ended_cleanly() const { return !failed_ && at_end(); }

 private:
  const unsigned char* next_;
  const unsigned char* end_;
  bool failed_ = false;
};

}  // namespace weft::model
