#pragma once

#include <functional>
#include <iosfwd>

namespace weft::writers {

/// Compresses into `out` what `write` writes, as it comes.
void write_gzipped(std::ostream& out, const std::function<void(std::ostream&)>& write);

}  // namespace weft::writers
