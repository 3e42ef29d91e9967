weft_room(timeline FOLDERS hang index layout plots USES weft_tables)
