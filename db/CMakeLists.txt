hone_folder(db SOURCES description.cpp export.cpp log.cpp portable_rows.cpp records.cpp schema.cpp upkeep.cpp
  USES ir
  PRIVATE ${SQLITECPP_LIBRARY} SQLite3::SQLite3 nlohmann_json::nlohmann_json)
