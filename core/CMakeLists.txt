weft_room(core USES weft_kernels)
