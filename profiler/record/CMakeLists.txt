weft_room(record USES weft_source)
