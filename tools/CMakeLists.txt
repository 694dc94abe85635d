file(GLOB sources CONFIGURE_DEPENDS cli/*.cpp report/*.cpp)
list(FILTER sources EXCLUDE REGEX "/(command_line|main).cpp$")
hone_folder(tools SOURCES ${sources} USES driver PRIVATE ICU::uc PkgConfig::re2 PRECOMPILE <nlohmann/json.hpp>)
# Nothing here takes long to run, and its JSON takes long to optimise.
target_compile_options(hone_tools PRIVATE -O1)

add_executable(hone cli/command_line.cpp cli/main.cpp)
target_link_libraries(hone PRIVATE hone_tools CLI11::CLI11)
# A fifth of a search went to the C library's allocator. Sanitizers bring their own.
if(NOT HONE_SANITIZERS)
  target_link_libraries(hone PRIVATE ${MIMALLOC_LIBRARY})
endif()
target_compile_definitions(hone_tools PUBLIC HONE_VERSION="${PROJECT_VERSION}")
target_compile_options(hone PRIVATE -O1)
add_dependencies(hone hone-agent runners hone_api)

# The public library needs nothing but the standard one.
add_library(hone_api STATIC api/hone.cpp ../support/cleanup.cpp ../support/work_folder.cpp)
target_include_directories(hone_api PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/api> PRIVATE ${PROJECT_BINARY_DIR}/include/support)
target_link_libraries(hone_api PRIVATE fmt::fmt-header-only nlohmann_json::nlohmann_json)
set_target_properties(hone_api PROPERTIES OUTPUT_NAME hone POSITION_INDEPENDENT_CODE ON)

add_executable(rank-correlation bench/rank_correlation.cpp)
target_link_libraries(rank-correlation PRIVATE hone_tuner)

add_executable(trial-overhead bench/trial_overhead.cpp)
target_link_libraries(trial-overhead PRIVATE hone_backends)

add_executable(shader-cycles bench/shader_cycles.cpp)
target_link_libraries(shader-cycles PRIVATE hone_backends)

add_executable(fit-trees bench/fit_trees.cpp)
target_link_libraries(fit-trees PRIVATE hone_tuner)
