# find_package(Hone) gives:
#
#   Hone::hone      the C++ API of <hone/hone.h>
#   Hone::program   the `hone` command
#
#   hone_add_model(<target> <model> [LOG <file>] [DEVICE <name>] [TARGET <target>] [THREADS <n>]
#                  [NAME <prefix>] [SHAPE <NAME=1x3x8x8>...] [REQUIRE_TUNED] [FLAGS <flag>...])
#
# It compiles a model or a task list during the build, and again whenever it, the log or Hone changes. The log may
# be an export. If <target> exists, the model is linked into it, under the prefix `model`. Otherwise <target> becomes
# a library to link, and is the prefix too. The header is <prefix>.h.
cmake_policy(VERSION 3.16...3.28)

if(NOT TARGET Hone::program)
  get_filename_component(_hone_root "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  add_executable(Hone::program IMPORTED)
  set_target_properties(Hone::program PROPERTIES IMPORTED_LOCATION "${_hone_root}/lib/hone/hone")
  add_library(Hone::hone STATIC IMPORTED)
  set_target_properties(Hone::hone PROPERTIES
    IMPORTED_LOCATION "${_hone_root}/lib/libhone.a"
    INTERFACE_INCLUDE_DIRECTORIES "${_hone_root}/include"
    INTERFACE_COMPILE_FEATURES cxx_std_20
    INTERFACE_COMPILE_DEFINITIONS "HONE_PROGRAM=\"${_hone_root}/lib/hone/hone\"")
  unset(_hone_root)
endif()

function(hone_add_model target model)
  cmake_parse_arguments(PARSE_ARGV 2 arg "REQUIRE_TUNED" "LOG;DEVICE;TARGET;THREADS;NAME" "SHAPE;FLAGS")
  if(DEFINED arg_UNPARSED_ARGUMENTS OR DEFINED arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "hone_add_model: unknown, or without a value: ${arg_UNPARSED_ARGUMENTS} ${arg_KEYWORDS_MISSING_VALUES}")
  endif()
  if(arg_TARGET MATCHES "^(ethos|delegate)")
    message(FATAL_ERROR "hone_add_model: an NPU's model is a .tflite file, with nothing to link; "
                        "run Hone::program in a custom command")
  endif()
  if(NOT DEFINED arg_NAME AND TARGET ${target})
    set(arg_NAME model)
  elseif(NOT DEFINED arg_NAME)
    string(MAKE_C_IDENTIFIER ${target} arg_NAME)
  endif()
  set(step ${target}_hone_${arg_NAME})
  if(TARGET ${step})
    message(FATAL_ERROR "hone_add_model: ${target} has a model named ${arg_NAME} already; give this one a NAME")
  endif()

  get_filename_component(model "${model}" ABSOLUTE)
  set(inputs "${model}")
  if(DEFINED arg_LOG)
    get_filename_component(arg_LOG "${arg_LOG}" ABSOLUTE)
    list(APPEND inputs "${arg_LOG}")
  endif()
  foreach(option LOG DEVICE TARGET THREADS NAME SHAPE)
    string(TOLOWER ${option} flag)
    foreach(value IN LISTS arg_${option})
      list(APPEND arg_FLAGS "--${flag}=${value}")
    endforeach()
  endforeach()
  if(arg_REQUIRE_TUNED)
    list(APPEND arg_FLAGS --require-tuned)
  endif()

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${step}_files")
  set(archive "${folder}/lib${arg_NAME}.a")
  add_custom_command(OUTPUT "${archive}" "${folder}/${arg_NAME}.h"
    COMMAND Hone::program compile "${model}" --output "${folder}" ${arg_FLAGS}
    DEPENDS ${inputs} "$<TARGET_FILE:Hone::program>"
    COMMENT "Compiling ${arg_NAME} with Hone" VERBATIM)
  add_custom_target(${step} DEPENDS "${archive}")

  set(scope PUBLIC)
  if(NOT TARGET ${target})
    add_library(${target} INTERFACE)
    set(scope INTERFACE)
  endif()
  add_dependencies(${target} ${step})
  target_include_directories(${target} ${scope} "${folder}")
  # As properties, these go with either signature of the project's own target_link_libraries().
  set(libraries "${archive}" -pthread ${CMAKE_DL_LIBS})
  set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES ${libraries})
  if(scope STREQUAL "PUBLIC")
    set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES ${libraries})
  endif()
endfunction()
