#pragma once

#include <filesystem>

/// Where weft's parts belong, whether or not they are there. They are found from the running
/// program, so a build folder and any installation serve alike, and can be moved.
namespace weft::source {

std::filesystem::path own_program();
std::filesystem::path weft_program();
std::filesystem::path viewer_program();
std::filesystem::path server_program();
std::filesystem::path capture_library();

}  // namespace weft::source
