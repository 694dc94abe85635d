hone_folder(cost_model USES ir schedules
  PRIVATE ${XGBOOST_LIBRARY})
