# The script ships inside `hone`, which sends it to the board.
file(READ interpret.py INTERPRET_SCRIPT)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS interpret.py)
file(CONFIGURE OUTPUT interpret_script.inc CONTENT "R\"script(@INTERPRET_SCRIPT@)script\"\n" @ONLY)

hone_folder(npu SOURCES delegate.cpp model.cpp vela.cpp vela_report.cpp USES ir frontend rpc
  PRIVATE nlohmann_json::nlohmann_json PkgConfig::re2)
target_include_directories(hone_npu PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
