weft_room(tables FOLDERS frames text USES weft_analysis)
