#pragma once

#include <doctest/doctest.h>

#include <array>
#include <filesystem>
#include <string>
#include <string_view>

#include "profiler/import/import.h"
#include "weft/error.h"

namespace weft::test {

inline model::Run read_path(const std::filesystem::path& path) {
  return readers::read_run(std::array{path});
}

/// The message with which reading is refused.
template <typename Read>
std::string refusal_of(const Read& read) {
  try {
    read();
  } catch (const Error& error) {
    CHECK(error.code() == ErrorCode::kBadInput);
    return error.what();
  }
  return "accepted";
}

inline bool holds_text(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// "code x count" for each warning.
inline std::string warning_counts(const model::Run& run) {
  std::string text;
  for (const model::Warning& warning : run.warnings) {
    text += (text.empty() ? "" : ", ") + warning.code + " x" + std::to_string(warning.count);
  }
  return text;
}

}  // namespace weft::test
