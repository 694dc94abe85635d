# What both ends share needs nothing but protozero's headers, so that any cross compiler builds the runner.
hone_folder(wire SOURCES frame.cpp)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/include/wire/rpc SYMBOLIC)
target_include_directories(hone_wire SYSTEM PUBLIC ${PROTOZERO_INCLUDE_DIR})

hone_folder(rpc SOURCES child.cpp client.cpp USES ir wire)

add_executable(hone-runner runner/device.cpp runner/kernels.cpp runner/main.cpp runner/roofline.cpp runner/session.cpp
                           runner/tensors.cpp)
target_link_libraries(hone-runner PRIVATE hone_wire hone_runtime Threads::Threads ${CMAKE_DL_LIBS})
# Filling and comparing tensors is a large part of a trial.
target_compile_options(hone-runner PRIVATE -O3 -ffp-contract=fast)
target_link_options(hone-runner PRIVATE LINKER:--export-dynamic-symbol=hone_parallel)
