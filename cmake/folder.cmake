# hone_folder(NAME SOURCES ... [USES folder ...] [PRIVATE library ...])
#
# Makes the library hone_NAME from the current folder. Each folder has an include root of its own that holds
# only a link to it, so "db/log.h" is found only by those that list db under USES.
function(hone_folder name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES;PRIVATE")
  set(root ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${root})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${root}/${name} SYMBOLIC)

  add_library(hone_${name} STATIC ${arg_SOURCES})
  target_include_directories(hone_${name} PUBLIC ${root})
  list(TRANSFORM arg_USES PREPEND hone_)
  target_link_libraries(hone_${name} PUBLIC ${arg_USES} PRIVATE ${arg_PRIVATE})
endfunction()
