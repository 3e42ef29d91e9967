#pragma once

#include <cstring>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>

#include "weft/error.h"

/// Values as bytes, between processes of one build: plain ones, strings, and vectors of any of
/// these. Name them with std::tie(), so that one list serves both directions.
namespace weft::job {

template <typename Value>
void pack_value(std::string& bytes, const Value& value) {
  if constexpr (std::is_trivially_copyable_v<Value>) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  } else {
    pack_value(bytes, value.size());
    for (const auto& item : value) pack_value(bytes, item);
  }
}

template <typename Value>
void unpack_value(std::string_view& bytes, Value& value) {
  const auto require = [&](std::size_t count) {
    if (count <= bytes.size()) return;
    throw Error(ErrorCode::kSystem,
                "what the ranks passed each other is cut short. Run one build of weft on all "
                "hosts, and leave room in TMPDIR.");
  };
  if constexpr (std::is_trivially_copyable_v<Value>) {
    require(sizeof value);
    std::memcpy(&value, bytes.data(), sizeof value);
    bytes.remove_prefix(sizeof value);
  } else {
    std::size_t length = 0;
    unpack_value(bytes, length);
    require(length);
    value.resize(length);
    for (auto& item : value) unpack_value(bytes, item);
  }
}

template <typename... Values>
std::string pack(const std::tuple<Values&...>& values) {
  std::string bytes;
  std::apply([&](const auto&... value) { (pack_value(bytes, value), ...); }, values);
  return bytes;
}

template <typename... Values>
void unpack(std::string_view bytes, const std::tuple<Values&...>& values) {
  std::apply([&](auto&... value) { (unpack_value(bytes, value), ...); }, values);
}

}  // namespace weft::job
