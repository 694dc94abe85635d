hone_folder(tools
  SOURCES cli/agreement.cpp cli/bench.cpp cli/compile.cpp cli/compiled_folder.cpp cli/devices.cpp cli/format.cpp
          cli/log_show.cpp
          cli/manifest.cpp cli/npy.cpp cli/operators.cpp cli/options.cpp cli/progress.cpp cli/run.cpp cli/tasks.cpp
          cli/tune.cpp cli/validate.cpp cli/whole_model.cpp
  USES frontend tuner
  PRIVATE PkgConfig::re2)
target_link_libraries(hone_tools PUBLIC nlohmann_json::nlohmann_json)

add_executable(hone cli/main.cpp)
target_link_libraries(hone PRIVATE hone_tools CLI11::CLI11)
target_compile_definitions(hone PRIVATE HONE_VERSION="${PROJECT_VERSION}")
add_dependencies(hone hone-agent hone-runner)

add_executable(rank-correlation bench/rank_correlation.cpp)
target_link_libraries(rank-correlation PRIVATE hone_tuner)

add_executable(trial-overhead bench/trial_overhead.cpp)
target_link_libraries(trial-overhead PRIVATE hone_tuner)
