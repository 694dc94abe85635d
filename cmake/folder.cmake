# Parsing the libraries' headers, and instantiating their templates, would be half of the build's time.
function(hone_precompile target)
  set(headers <algorithm> <chrono> <cmath> <filesystem> <fstream> <functional> <map> <memory> <mutex> <optional>
              <ranges> <set> <span> <sstream> <unordered_map> <variant> <vector> <fmt/format.h> ${ARGN})
  list(TRANSFORM headers REPLACE "<(.*)>" "$<$<COMPILE_LANGUAGE:CXX>:<\\1$<ANGLE-R>>")
  target_precompile_headers(${target} PRIVATE ${headers})
endfunction()

# hone_folder(NAME [SOURCES ...] [ADD file ...] [USES folder ...] [HIDES folder ...] [PRIVATE library ...]
#             [PRECOMPILE header ...])
#
# Makes the library hone_NAME from the current folder: from every .cpp in it and below, unless SOURCES are named.
# Each folder has an include root of its own that holds only a link to it, so "db/log.h" is found only by those that
# list db. What a folder USES, its own users may include too; what it HIDES, they may not.
function(hone_folder name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;ADD;USES;HIDES;PRIVATE;PRECOMPILE")
  set(root ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${root})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${root}/${name} SYMBOLIC)

  if(NOT arg_SOURCES)
    file(GLOB_RECURSE arg_SOURCES CONFIGURE_DEPENDS *.cpp)
  endif()
  add_library(hone_${name} STATIC ${arg_SOURCES} ${arg_ADD})
  target_include_directories(hone_${name} PUBLIC ${root})
  list(TRANSFORM arg_USES PREPEND hone_)
  list(TRANSFORM arg_HIDES PREPEND hone_)
  target_link_libraries(hone_${name} PUBLIC ${arg_USES} PRIVATE ${arg_HIDES} ${arg_PRIVATE})
  if(HONE_PROGRAMS STREQUAL "all" AND NOT name STREQUAL "runtime")
    hone_precompile(hone_${name} ${arg_PRECOMPILE})
  endif()
endfunction()
