# What scripts/wheel gives scikit-build-core in place of the project: it compiles nothing, and
# installs what the build in WEFT_BUILD_FOLDER has made.
cmake_minimum_required(VERSION 3.22)
project(weft_built_wheel LANGUAGES NONE)
add_custom_target(weft_wheel)
install(SCRIPT ${WEFT_BUILD_FOLDER}/cmake_install.cmake COMPONENT wheel)
