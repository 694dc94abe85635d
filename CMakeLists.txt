cmake_minimum_required(VERSION 3.28)
project(Hone VERSION 0.1.0 DESCRIPTION "Auto-tuning kernel generator for neural networks" LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_C_STANDARD 11)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Designated initialisers leave the other fields at their defaults on purpose. GCC 12 sees overlapping copies
# inside std::string that do not exist (its bug 105329), and its std::stable_sort calls a deprecated function.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -Wno-deprecated-declarations
                    $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)

# The runner's C libraries agree on the functions with 64-bit offsets.
add_compile_definitions(_FILE_OFFSET_BITS=64)

set(HONE_SANITIZERS "" CACHE STRING "What to pass to -fsanitize=")
if(HONE_SANITIZERS)
  add_compile_options(-fsanitize=${HONE_SANITIZERS} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${HONE_SANITIZERS})
endif()

set(HONE_PROGRAMS all CACHE STRING "For a device, less than all: runner or agent")
include(cmake/dependencies.cmake)
include(cmake/folder.cmake)
include(cmake/systems.cmake)
set(HONE_RUNNERS_FOLDER ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/runners CACHE PATH "Where the programs for devices go")

set(folders_for_runner runtime rpc)
set(folders_for_agent support ir runtime rpc)
set(folders_for_all support ir requests runtime frontend schedules cost_model codegen rpc db tuner backends driver tools)
foreach(folder IN LISTS folders_for_${HONE_PROGRAMS})
  add_subdirectory(${folder})
endforeach()

if(HONE_PROGRAMS STREQUAL "all")
  include(cmake/package.cmake)
endif()

include(CTest)
if(BUILD_TESTING AND HONE_PROGRAMS STREQUAL "all")
  add_subdirectory(tests)
endif()
