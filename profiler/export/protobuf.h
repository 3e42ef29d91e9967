#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

namespace weft::writers::proto {

using Field = std::uint32_t;

/// Appends a message to a string, in the wire format of Protocol Buffers. That is all that weft
/// needs of them, and the one small library for it, protozero, is not packaged everywhere.
class Message {
 public:
  explicit Message(std::string& bytes) : bytes_(&bytes) {}

  /// A field of `parent`, which must take no other until this one is destroyed.
  Message(Message& parent, Field field) : bytes_(parent.bytes_) {
    put_key(field, kDelimited);
    bytes_->append(kMaxVarintBytes, '\0');  // Room for the length.
    start_ = bytes_->size();
  }

  Message(const Message&) = delete;
  Message& operator=(const Message&) = delete;

  ~Message() {
    if (start_ == 0) return;
    std::size_t next = start_ - kMaxVarintBytes;
    encode(bytes_->size() - start_, [&](char byte) { (*bytes_)[next++] = byte; });
    bytes_->erase(next, start_ - next);
  }

  /// For the types bool, enum, int32, int64, uint32 and uint64.
  template <typename Integer>
  void add_varint(Field field, Integer value) {
    put_key(field, kVarint);
    put_varint(static_cast<std::uint64_t>(value));
  }

  void add_fixed64(Field field, std::uint64_t value) {
    put_key(field, kFixed64);
    for (int shift = 0; shift < 64; shift += 8) *bytes_ += static_cast<char>(value >> shift);
  }

  void add_double(Field field, double value) {
    add_fixed64(field, std::bit_cast<std::uint64_t>(value));
  }

  void add_string(Field field, std::string_view text) {
    put_key(field, kDelimited);
    put_varint(text.size());
    *bytes_ += text;
  }

 private:
  static constexpr std::uint32_t kVarint = 0, kFixed64 = 1, kDelimited = 2;
  static constexpr std::size_t kMaxVarintBytes = 10;

  /// Seven bits to a byte, lowest first. The eighth says that more follow.
  template <typename Put>
  static void encode(std::uint64_t value, const Put& put) {
    for (; value >= 0x80; value >>= 7) put(static_cast<char>(value | 0x80));
    put(static_cast<char>(value));
  }

  void put_varint(std::uint64_t value) {
    encode(value, [this](char byte) { *bytes_ += byte; });
  }
  void put_key(Field field, std::uint32_t wire_type) { put_varint(field << 3 | wire_type); }

  std::string* bytes_;
  std::size_t start_ = 0;  // Of a nested message's fields.
};

}  // namespace weft::writers::proto
