hone_folder(cost_model
  SOURCES features.cpp gpu_prior.cpp learned_model.cpp prior.cpp statistics.cpp tile_work.cpp traffic.cpp
  USES ir schedules
  PRIVATE ${XGBOOST_LIBRARY})
