weft_room(timeline FOLDERS index layout plots USES weft_tables)
