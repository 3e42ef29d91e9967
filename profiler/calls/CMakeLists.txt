weft_room(calls USES weft_model)
