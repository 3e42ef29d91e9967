#pragma once

#include <string_view>

namespace weft::cli {

/// What one of model::kWarningCodes stands for; empty for any other text. The meanings are kept
/// apart from the codes, which nearly every file includes, so that rewording one is a quick build.
std::string_view warning_meaning(std::string_view code);

}  // namespace weft::cli
