hone_folder(db SOURCES log.cpp records.cpp schema.cpp USES ir
  PRIVATE ${SQLITECPP_LIBRARY} SQLite3::SQLite3 nlohmann_json::nlohmann_json)
