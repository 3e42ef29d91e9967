weft_room(sqlite USES weft_model)
