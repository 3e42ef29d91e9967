weft_room(core FOLDERS bootstrap schedule fused host backends backends/shm
          USES weft_kernels PRIVATE weft_nvtx)
