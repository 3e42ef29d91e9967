if(WEFT_GUI)
  weft_pytest(serve PYTHON ${Python_EXECUTABLE} PATH ${PROJECT_SOURCE_DIR}/tests/browsers
              ARGS --confcutdir=.. --weft=$<TARGET_FILE:weft>)
endif()
