# What both ends share needs nothing but protozero's headers, so that any cross compiler builds the runner. Those are reached
# through a link, which keeps this machine's other headers from a cross compiler.
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED NO_CMAKE_FIND_ROOT_PATH HINTS /usr/include)
hone_folder(wire SOURCES frame.cpp)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/include/wire/rpc SYMBOLIC)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/outside)
file(CREATE_LINK ${PROTOZERO_INCLUDE_DIR}/protozero ${PROJECT_BINARY_DIR}/outside/protozero SYMBOLIC)
target_include_directories(hone_wire SYSTEM PUBLIC ${PROJECT_BINARY_DIR}/outside)

add_subdirectory(runner)

if(HONE_PROGRAMS STREQUAL "runner")
  return()
endif()

set(SYSTEM_ROWS "")
foreach(row IN LISTS HONE_SYSTEMS)
  hone_read_system("${row}")
  string(APPEND SYSTEM_ROWS "{\"${name}\", \"${machine}\", \"${loader}\"},\n")
endforeach()
file(CONFIGURE OUTPUT systems.inc CONTENT "${SYSTEM_ROWS}")
hone_folder(rpc SOURCES bootstrap.cpp child.cpp client.cpp systems.cpp transport.cpp USES ir wire)
target_include_directories(hone_rpc PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

add_subdirectory(agent)
