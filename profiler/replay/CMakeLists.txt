weft_room(replay FOLDERS plan USES weft_job)
