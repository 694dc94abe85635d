# Everything here is installed by tools/setup.
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(Halide 21 REQUIRED)
find_package(ICU REQUIRED COMPONENTS uc)
find_package(nlohmann_json REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(Threads REQUIRED)

find_package(PkgConfig REQUIRED)
pkg_check_modules(protobuf REQUIRED IMPORTED_TARGET protobuf)
pkg_check_modules(re2 REQUIRED IMPORTED_TARGET re2)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

find_program(FLATC flatc REQUIRED)
find_library(ONNX_PROTO_LIBRARY onnx_proto REQUIRED)
find_library(SQLITECPP_LIBRARY SQLiteCpp REQUIRED)
find_library(XGBOOST_LIBRARY xgboost REQUIRED)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)

# Hone runs these at tuning and compile time.
find_program(HONE_CLANG clang-19 REQUIRED)
find_program(HONE_LLD ld.lld-19 REQUIRED)
find_program(HONE_AR llvm-ar-19 REQUIRED)
find_program(HONE_OBJCOPY llvm-objcopy-19 REQUIRED)
