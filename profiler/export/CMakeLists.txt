weft_room(export USES weft_timeline)
