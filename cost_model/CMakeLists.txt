# The trained trees ship inside `hone`.
file(READ shipped/x86-64.json SHIPPED_TREES)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS shipped/x86-64.json)
file(CONFIGURE OUTPUT shipped_x86_64.inc CONTENT "R\"trees(@SHIPPED_TREES@)trees\"\n" @ONLY)

hone_folder(cost_model USES ir schedules
  PRIVATE ${XGBOOST_LIBRARY})
target_include_directories(hone_cost_model PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
