weft_room(analysis FOLDERS collectives findings whatif USES weft_model)
