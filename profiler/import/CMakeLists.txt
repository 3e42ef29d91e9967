weft_room(import USES weft_model PRIVATE weft_spool)
