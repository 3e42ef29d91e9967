weft_room(model PRIVATE PkgConfig::zstd)
