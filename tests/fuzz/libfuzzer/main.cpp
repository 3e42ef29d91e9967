// The entry points of libFuzzer. scripts/fuzz defines WEFT_FUZZ_TARGET and WEFT_FUZZ_CORPUS.
#include <cstdint>
#include <fstream>

#include "tests/fuzz/targets.h"

namespace {

const weft::fuzz::Target& target() {
  static const weft::fuzz::Target chosen = weft::fuzz::WEFT_FUZZ_TARGET();
  return chosen;
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  int index = 0;
  for (const std::string& seed : target().seeds) {
    std::ofstream(WEFT_FUZZ_CORPUS "/seed-" + std::to_string(index++)) << seed;
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t bytes) {
  target().check({reinterpret_cast<const char*>(data), bytes});
  return 0;
}
