weft_room(job USES weft_core weft_record PRIVATE weft_spool)
add_dependencies(weft_job weft_capture)
