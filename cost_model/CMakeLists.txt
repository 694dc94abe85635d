hone_folder(cost_model
  SOURCES features.cpp learned_model.cpp prior.cpp statistics.cpp traffic.cpp
  USES ir schedules
  PRIVATE ${XGBOOST_LIBRARY})
