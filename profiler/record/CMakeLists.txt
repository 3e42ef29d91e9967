weft_room(record USES weft_source weft_system PRIVATE weft_spool)
