weft_room(analysis FOLDERS collectives findings USES weft_model)
