weft_room(source USES weft_import weft_tables weft_sqlite)
