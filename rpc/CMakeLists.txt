# What both ends share needs nothing but protozero's headers, so that any cross compiler builds the runner. Those are reached
# through a link, which keeps this machine's other headers from a cross compiler.
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED NO_CMAKE_FIND_ROOT_PATH HINTS /usr/include)
hone_folder(wire SOURCES frame.cpp)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/include/wire/rpc SYMBOLIC)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/outside)
file(CREATE_LINK ${PROTOZERO_INCLUDE_DIR}/protozero ${PROJECT_BINARY_DIR}/outside/protozero SYMBOLIC)
target_include_directories(hone_wire SYSTEM PUBLIC ${PROJECT_BINARY_DIR}/outside)

add_library(hone_runner STATIC runner/device.cpp runner/gpu_kernels.cpp runner/gpu_roofline.cpp runner/kernels.cpp runner/libraries.cpp
                               runner/opencl.cpp runner/python.cpp runner/roofline.cpp
                               runner/session.cpp runner/tensors.cpp)
target_link_libraries(hone_runner PUBLIC hone_wire hone_runtime Threads::Threads ${CMAKE_DL_LIBS})
# Filling and comparing tensors is a large part of a trial.
target_compile_options(hone_runner PRIVATE -O3 -ffp-contract=fast)

# It is copied to devices, which need have nothing but a C library.
add_executable(hone-runner runner/main.cpp)
target_link_libraries(hone-runner PRIVATE hone_runner)
target_link_options(hone-runner PRIVATE LINKER:--export-dynamic-symbol=hone_parallel)
if(NOT HONE_SANITIZERS)
  target_link_options(hone-runner PRIVATE -static-libstdc++ -static-libgcc -s LINKER:--gc-sections)
endif()

if(HONE_PROGRAMS STREQUAL "runner")
  return()
endif()

hone_folder(rpc SOURCES child.cpp client.cpp transport.cpp USES ir wire)

set(generated agent.pb.cc agent.pb.h agent.grpc.pb.cc agent.grpc.pb.h)
add_custom_command(OUTPUT ${generated} DEPENDS agent/agent.proto
  COMMAND ${PROTOC} -I ${CMAKE_CURRENT_SOURCE_DIR}/agent --cpp_out=. --grpc_out=.
          --plugin=protoc-gen-grpc=${GRPC_PLUGIN} agent.proto)
add_executable(hone-agent agent/credentials.cpp agent/main.cpp agent/relay.cpp agent/server.cpp agent/turns.cpp
                          agent/uploads.cpp ${generated})
target_include_directories(hone-agent SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(hone-agent PRIVATE hone_rpc PkgConfig::grpc CLI11::CLI11)
target_compile_definitions(hone-agent PRIVATE HONE_VERSION="${PROJECT_VERSION}")
