# The threaded OpenBLAS, held to one thread: the serial build is not safe to call from two streams.
pkg_check_modules(openblas REQUIRED IMPORTED_TARGET openblas)

weft_room(kernels FOLDERS host PRIVATE PkgConfig::openblas)

# No fused multiply-adds, so that every instruction set gives the same bits.
target_compile_options(weft_kernels PRIVATE
  "$<$<COMPILE_LANGUAGE:CXX>:-fopenmp-simd;-ffp-contract=off;-fno-trapping-math>"
  "$<$<AND:$<COMPILE_LANGUAGE:CXX>,$<CONFIG:Release>>:-O3>")
