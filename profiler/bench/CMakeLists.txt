weft_room(bench FOLDERS workloads USES weft_job)
target_compile_definitions(weft_bench PRIVATE WEFT_CUDA_MAJOR=${WEFT_CUDA_MAJOR})
