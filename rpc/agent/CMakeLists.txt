set(generated agent.pb.cc agent.pb.h agent.grpc.pb.cc agent.grpc.pb.h)
add_custom_command(OUTPUT ${generated} DEPENDS agent.proto
  COMMAND ${PROTOC} -I ${CMAKE_CURRENT_SOURCE_DIR} --cpp_out=. --grpc_out=. --plugin=protoc-gen-grpc=${GRPC_PLUGIN} agent.proto)
add_executable(hone-agent credentials.cpp main.cpp own_runner.cpp relay.cpp server.cpp turns.cpp uploads.cpp ${generated}
                          ${CMAKE_CURRENT_BINARY_DIR}/carried_runners.cpp)
target_include_directories(hone-agent SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(hone-agent PRIVATE hone_rpc CLI11::CLI11)
target_compile_definitions(hone-agent PRIVATE HONE_VERSION="${PROJECT_VERSION}")

set(CARRIED_FILES "")
set(CARRIED_ROWS "")
if(HONE_PROGRAMS STREQUAL "all")
  target_link_libraries(hone-agent PRIVATE PkgConfig::grpc)
else()
  # For a board it is static, and carries the runners, which must have been built.
  foreach(row IN LISTS HONE_SYSTEMS)
    hone_read_system("${row}")
    if(NOT machine STREQUAL "x86_64")
      string(MAKE_C_IDENTIFIER runner_${name} symbol)
      string(APPEND CARRIED_FILES "CARRY(${symbol}, \"${HONE_RUNNERS_FOLDER}/${name}/hone-runner\")\n")
      string(APPEND CARRIED_ROWS "    {\"${name}\", {${symbol}, ${symbol}_end}},\n")
      set_property(SOURCE ${CMAKE_CURRENT_BINARY_DIR}/carried_runners.cpp APPEND PROPERTY OBJECT_DEPENDS
                   ${HONE_RUNNERS_FOLDER}/${name}/hone-runner)
    endif()
  endforeach()
  target_link_libraries(hone-agent PRIVATE ${grpc_STATIC_LIBRARIES} atomic)
  target_link_options(hone-agent PRIVATE -static -s LINKER:--gc-sections)
endif()
configure_file(carried_runners.cpp.in carried_runners.cpp @ONLY)
