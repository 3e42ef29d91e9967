#pragma once

#include <array>
#include <cstring>
#include <string_view>

namespace weft::readers {

/// Takes values off the front of some bytes. Past the end it gives zeros and remembers that.
class ByteCursor {
 public:
  explicit ByteCursor(std::string_view bytes) : bytes_(bytes) {}

  std::string_view take_bytes(std::size_t count) {
    overrun_ |= count > bytes_.size();
    const std::string_view taken = bytes_.substr(0, count);
    bytes_.remove_prefix(taken.size());
    return taken;
  }

  template <typename Value>
  Value take() {
    Value value{};
    const std::string_view taken = take_bytes(sizeof(Value));
    if (!overrun_) std::memcpy(&value, taken.data(), sizeof(Value));
    return value;
  }

  std::string_view rest() const { return bytes_; }
  bool overrun() const { return overrun_; }

 private:
  std::string_view bytes_;
  bool overrun_ = false;
};

/// A fixed field's text, whether or not it ends in a NUL.
template <std::size_t Size>
std::string_view field_text(const std::array<char, Size>& field) {
  return {field.data(), strnlen(field.data(), Size)};
}

}  // namespace weft::readers
