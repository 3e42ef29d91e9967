weft_room(timeline USES weft_analysis)
