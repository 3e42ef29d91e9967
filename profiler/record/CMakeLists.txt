weft_room(record USES weft_source PRIVATE weft_spool)
