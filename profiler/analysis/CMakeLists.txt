weft_room(analysis FOLDERS collectives USES weft_model)
