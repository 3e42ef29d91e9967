weft_room(tables USES weft_analysis)
