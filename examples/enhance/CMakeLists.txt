# After tools/demo, either link the library that it compiled:
#   cmake -S examples/enhance -B build/example -Denhance_DIR=$PWD/build/demo/library
# or, with Hone installed in PREFIX, let this build compile the model from its log:
#   cmake -S examples/enhance -B build/example -DCMAKE_PREFIX_PATH=PREFIX \
#         -DMODEL=$PWD/build/demo/enhance.onnx -DLOG=$PWD/build/demo/tuning.db
# and then:
#   cmake --build build/example && build/example/enhance-example
cmake_minimum_required(VERSION 3.20)
project(EnhanceExample LANGUAGES C)

set(MODEL "" CACHE FILEPATH "A model with one input and one output, both of floats")
set(LOG "" CACHE FILEPATH "Its tuning log, or an export of it")

add_executable(enhance-example main.c)
if(MODEL)
  find_package(Hone REQUIRED)
  hone_add_model(enhance ${MODEL} LOG ${LOG})
  target_link_libraries(enhance-example PRIVATE enhance)
else()
  find_package(enhance REQUIRED)
  target_link_libraries(enhance-example PRIVATE enhance::static)
endif()
