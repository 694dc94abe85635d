# The runtime ships inside `hone` as source, and is built into each library for that library's target.
set(runtime_files abi.h armv7.c cpu.c cpu.h freestanding.c hosted.c libc.h linkage.h model.c model.h pool.c pool.h task_list.c task_list.h)
set(RUNTIME_ENTRIES "")
foreach(name IN LISTS runtime_files)
  set(path ${PROJECT_SOURCE_DIR}/runtime/${name})
  file(READ ${path} text)
  string(APPEND RUNTIME_ENTRIES "      {\"${name}\", R\"source(${text})source\"},\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
endforeach()
configure_file(runtime_sources.cpp.in runtime_sources.cpp @ONLY)

hone_folder(codegen
  SOURCES arena.cpp c_source.cpp kernel.cpp library.cpp link.cpp list_source.cpp loops.cpp model_source.cpp operations.cpp
          tile.cpp toolchain.cpp values.cpp weights.cpp
          ${CMAKE_CURRENT_BINARY_DIR}/runtime_sources.cpp
  USES ir schedules
  PRIVATE Halide::Halide)
set_source_files_properties(toolchain.cpp PROPERTIES COMPILE_DEFINITIONS
  "HONE_CLANG=\"${HONE_CLANG}\";HONE_LLD=\"${HONE_LLD}\";HONE_AR=\"${HONE_AR}\";HONE_OBJCOPY=\"${HONE_OBJCOPY}\"")
