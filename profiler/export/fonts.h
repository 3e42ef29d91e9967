#pragma once

namespace weft::writers {

/// A Python wheel brings its fonts, in share/weft/fonts, since a server may have none. If they are
/// there, this makes them the only ones that Fontconfig knows. Call it before a font is looked for.
void use_bundled_fonts();

}  // namespace weft::writers
