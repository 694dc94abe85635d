# The runtime ships inside `hone` as source, and is built into each library for that library's target.
file(GLOB runtime_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/runtime
  ${PROJECT_SOURCE_DIR}/runtime/*.[ch] ${PROJECT_SOURCE_DIR}/runtime/*.def)
set(RUNTIME_ENTRIES "")
foreach(name IN LISTS runtime_files)
  set(path ${PROJECT_SOURCE_DIR}/runtime/${name})
  file(READ ${path} text)
  string(APPEND RUNTIME_ENTRIES "      {\"${name}\", R\"source(${text})source\"},\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
endforeach()
configure_file(runtime_sources.cpp.in runtime_sources.cpp @ONLY)

hone_folder(codegen
  ADD ${CMAKE_CURRENT_BINARY_DIR}/runtime_sources.cpp
  USES ir runtime schedules
  PRIVATE Halide::Halide PkgConfig::re2
  PRECOMPILE <Halide.h>)
