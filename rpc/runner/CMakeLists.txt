# Not every C library has bcmp, which Clang would call in place of memcmp.
add_compile_options(-fno-builtin-bcmp)

add_library(hone_runner STATIC allowance.cpp cores.cpp device.cpp gpu_kernels.cpp gpu_roofline.cpp kernels.cpp libraries.cpp
                               opencl.cpp python.cpp roofline.cpp session.cpp shared_object.cpp system_files.cpp tensors.cpp)
target_link_libraries(hone_runner PUBLIC hone_wire hone_runtime)
# Filling and comparing tensors is a large part of a trial.
target_compile_options(hone_runner PRIVATE -O3 -ffp-contract=fast)
add_library(hone_runner_main OBJECT main.cpp)
target_link_libraries(hone_runner_main PRIVATE hone_runner)

# One for each system of this architecture, in bin/runners/NAME.
add_custom_target(runners)

if(HONE_SANITIZERS)
  add_executable(hone-runner)
  add_dependencies(runners hone-runner)
  target_link_libraries(hone-runner PRIVATE hone_runner_main hone_runner)
  target_link_options(hone-runner PRIVATE LINKER:--export-dynamic-symbol=hone_parallel)
  return()
endif()

file(STRINGS libc/symbols.txt symbols REGEX "^[_a-z]")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS libc/symbols.txt)
list(TRANSFORM symbols REPLACE ".+" "void \\0(void) {}\n")
list(JOIN symbols "" stub)
file(CONFIGURE OUTPUT stub.c CONTENT "${stub}")
add_library(hone_runner_stub OBJECT ${CMAKE_CURRENT_BINARY_DIR}/stub.c)
target_compile_options(hone_runner_stub PRIVATE -fno-builtin -w -fPIC)
add_library(hone_runner_shims OBJECT libc/for_libstdcxx.cpp)
# As a dependency of the others, it comes after them on the linker's command line.
add_library(hone_runner_support INTERFACE)
target_link_libraries(hone_runner_support INTERFACE hone_wire hone_runtime -l:libstdc++.a -lgcc -lgcc_eh)

foreach(row IN LISTS HONE_SYSTEMS)
  hone_read_system("${row}")
  if(NOT machine STREQUAL CMAKE_SYSTEM_PROCESSOR)
    continue()
  endif()

  set(runner hone-runner-${name})
  set(folder ${HONE_RUNNERS_FOLDER}/${name})
  if(name STREQUAL "x86-64")  # It serves `--device local` too.
    set(runner hone-runner)
    set(folder ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  endif()
  add_executable(${runner} libc/start.c)
  add_dependencies(runners ${runner})
  target_compile_definitions(${runner} PRIVATE HONE_${c_library})
  set_target_properties(${runner} PROPERTIES OUTPUT_NAME hone-runner RUNTIME_OUTPUT_DIRECTORY ${folder} SKIP_BUILD_RPATH ON)
  target_link_libraries(${runner} PRIVATE hone_runner_main hone_runner_shims hone_runner hone_runner_support)
  # Phones and the Raspberry Pi 5 have pages of 16 KiB.
  target_link_options(${runner} PRIVATE -nostdlib -pie -s
    LINKER:--dynamic-linker=${loader},--no-as-needed,--gc-sections,--hash-style=both,--export-dynamic-symbol=hone_parallel
    LINKER:-z,common-page-size=16384,-z,now,-z,noexecstack)

  foreach(library IN LISTS libraries)
    if(NOT TARGET stub-${library})
      add_library(stub-${library} SHARED $<TARGET_OBJECTS:hone_runner_stub>)
      set_target_properties(stub-${library} PROPERTIES PREFIX "" SUFFIX "" OUTPUT_NAME ${library} LINKER_LANGUAGE C)
      target_link_options(stub-${library} PRIVATE -nostdlib)
    endif()
    target_link_libraries(${runner} PRIVATE stub-${library})
  endforeach()
endforeach()
