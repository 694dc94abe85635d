hone_folder(requests USES ir)
target_link_libraries(hone_requests PUBLIC nlohmann_json::nlohmann_json PRIVATE PkgConfig::re2)
target_compile_options(hone_requests PRIVATE -O1)
