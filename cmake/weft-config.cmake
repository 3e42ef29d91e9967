# By the real path: found as /lib/cmake/weft, a link into /usr, it would look for /include.
get_filename_component(weft_targets "${CMAKE_CURRENT_LIST_DIR}/weft-targets.cmake" REALPATH)
include("${weft_targets}")
unset(weft_targets)
