hone_folder(tuner
  USES ir requests frontend schedules cost_model codegen rpc db
  PRIVATE Threads::Threads)
