weft_room(kernels FOLDERS host)
