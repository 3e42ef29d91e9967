add_test(NAME manual COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_pages.py $<TARGET_FILE:weft>)

# The guides import weft, and link a program that has no sanitizer with the library.
if(WEFT_PYTHON AND NOT WEFT_SANITIZE)
  add_test(NAME guides COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run_guides.py ${PROJECT_BINARY_DIR})
  set_tests_properties(guides PROPERTIES TIMEOUT 900 SKIP_RETURN_CODE 77 RUN_SERIAL ON)
endif()
