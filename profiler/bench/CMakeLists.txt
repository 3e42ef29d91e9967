weft_room(bench USES weft_core weft_record PRIVATE weft_spool)
add_dependencies(weft_bench weft_capture)
target_compile_definitions(weft_bench PRIVATE WEFT_CUDA_MAJOR=${WEFT_CUDA_MAJOR})
