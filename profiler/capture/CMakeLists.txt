add_library(weft_capture MODULE placeholder.cpp)
