weft_room(analysis USES weft_model)
