weft_room(bench USES weft_core weft_record)
