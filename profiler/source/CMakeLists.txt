weft_room(source USES weft_import weft_analysis weft_sqlite)
