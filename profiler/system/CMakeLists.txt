weft_room(system USES weft_model)
