hone_folder(db USES ir PRIVATE ${SQLITECPP_LIBRARY} SQLite3::SQLite3 nlohmann_json::nlohmann_json)
