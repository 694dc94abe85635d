hone_folder(tuner
  USES ir frontend schedules cost_model codegen rpc db npu
  PRIVATE nlohmann_json::nlohmann_json Threads::Threads)
