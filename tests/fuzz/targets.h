#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

/// The parsers that weft wrote itself, as libFuzzer and the seeded test drive them.
namespace weft::fuzz {

struct Target {
  /// Takes any bytes. Throws if a property of the parser does not hold for them.
  void (*check)(std::string_view input);
  std::vector<std::string> seeds;
};

Target json_target();
Target spool_target();
Target blocks_target();
Target requests_target();
Target dump_target();
Target log_target();

inline void require(bool holds, const char* property) {
  if (!holds) throw std::logic_error(property);
}

}  // namespace weft::fuzz
