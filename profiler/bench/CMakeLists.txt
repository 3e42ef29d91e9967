weft_room(bench USES weft_core weft_record)
add_dependencies(weft_bench weft_capture)
