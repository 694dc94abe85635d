hone_folder(tools
  SOURCES cli/agreement.cpp cli/bench.cpp cli/comparison.cpp cli/compile.cpp cli/compiled_folder.cpp cli/completion.cpp cli/devices.cpp cli/doctor.cpp
          cli/format.cpp cli/interrupts.cpp cli/log_show.cpp cli/log_upkeep.cpp cli/manifest.cpp cli/npu.cpp cli/npu_compile.cpp
          cli/npu_tune.cpp cli/offloads.cpp cli/operators.cpp cli/options.cpp cli/progress.cpp cli/run.cpp
          cli/targets.cpp cli/tasks.cpp cli/tune.cpp cli/tune_summary.cpp cli/validate.cpp cli/whole_model.cpp
          report/chart.cpp report/digest.cpp report/html.cpp report/report.cpp
  USES frontend tuner
  PRIVATE ICU::uc PkgConfig::re2)
target_link_libraries(hone_tools PUBLIC nlohmann_json::nlohmann_json)
# Nothing here takes long to run, and its JSON takes long to optimise.
target_compile_options(hone_tools PRIVATE -O1)

add_executable(hone cli/command_line.cpp cli/main.cpp)
target_link_libraries(hone PRIVATE hone_tools CLI11::CLI11)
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
target_link_libraries(trial-overhead PRIVATE hone_tuner)
