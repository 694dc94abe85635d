# After tools/demo:
#   cmake -S examples/enhance -B build/example -Denhance_DIR=$PWD/build/demo/library
#   cmake --build build/example && build/example/enhance-example
cmake_minimum_required(VERSION 3.16)
project(EnhanceExample LANGUAGES C)

find_package(enhance REQUIRED)
add_executable(enhance-example main.c)
target_link_libraries(enhance-example PRIVATE enhance::static)
