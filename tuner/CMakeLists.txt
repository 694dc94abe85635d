hone_folder(tuner
  SOURCES board_contest.cpp budget.cpp build_pool.cpp cache.cpp compile.cpp cover.cpp delegate_search.cpp device.cpp doctor.cpp
          ethos_search.cpp ethos_space.cpp fleet.cpp history.cpp input_hints.cpp log_file.cpp lookup.cpp memory.cpp npu_records.cpp overrides.cpp
          parallel.cpp precedents.cpp proposer.cpp race.cpp reference.cpp roofline.cpp samples.cpp shard.cpp stress.cpp task_search.cpp test_inputs.cpp
          testbed.cpp thermostat.cpp tune.cpp worker.cpp workshop.cpp
  USES ir frontend schedules cost_model codegen rpc db npu
  PRIVATE nlohmann_json::nlohmann_json Threads::Threads)
