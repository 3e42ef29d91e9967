#pragma once

#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "weft/error.h"

/// Plain values as bytes, between processes of one build.
namespace weft::replay {

class Packer {
 public:
  template <typename... Values>
  void operator()(const Values&... values) {
    (put(values), ...);
  }

  std::string take() { return std::move(bytes_); }

 private:
  template <typename Value>
  void put(const Value& value) {
    append(&value, 1);
  }
  template <typename Value>
  void put(const std::vector<Value>& values) {
    put(values.size());
    append(values.data(), values.size());
  }
  template <typename Value>
  void append(const Value* values, std::size_t count) {
    static_assert(std::is_trivially_copyable_v<Value>);
    if (count > 0) bytes_.append(reinterpret_cast<const char*>(values), count * sizeof(Value));
  }

  std::string bytes_;
};

class Unpacker {
 public:
  explicit Unpacker(std::string_view bytes) : bytes_(bytes) {}

  template <typename... Values>
  void operator()(Values&... values) {
    (get(values), ...);
  }

  /// The length of a list whose items take at least `item_bytes` each.
  std::size_t length(std::size_t item_bytes = 1) {
    std::size_t count = 0;
    get(count);
    require(count <= bytes_.size() / item_bytes);
    return count;
  }

 private:
  template <typename Value>
  void get(Value& value) {
    extract(&value, sizeof(Value));
  }
  template <typename Value>
  void get(std::vector<Value>& values) {
    values.resize(length(sizeof(Value)));
    extract(values.data(), values.size() * sizeof(Value));
  }
  void extract(void* place, std::size_t count) {
    require(count <= bytes_.size());
    if (count > 0) std::memcpy(place, bytes_.data(), count);
    bytes_.remove_prefix(count);
  }
  static void require(bool is_whole) {
    if (is_whole) return;
    throw Error(ErrorCode::kSystem,
                "what the ranks passed each other is cut short. Run one build of weft on all "
                "hosts, and leave room in TMPDIR.");
  }

  std::string_view bytes_;
};

}  // namespace weft::replay
