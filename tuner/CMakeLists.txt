hone_folder(tuner
  SOURCES budget.cpp build_pool.cpp cache.cpp compile.cpp cover.cpp device.cpp fleet.cpp history.cpp lookup.cpp
          parallel.cpp precedents.cpp proposer.cpp race.cpp reference.cpp roofline.cpp task_search.cpp testbed.cpp thermostat.cpp
          tune.cpp worker.cpp workshop.cpp
  USES ir frontend schedules cost_model codegen rpc db
  PRIVATE Threads::Threads)
