# docs/language-models.md has the commands that make the library, and then:
#   cmake -S examples/generate -B build/generate -Ddecoder_DIR=$PWD/smol && cmake --build build/generate
cmake_minimum_required(VERSION 3.20)
project(GenerateExample LANGUAGES C)

find_package(decoder REQUIRED)
add_executable(generate main.c vocabulary.c)
target_link_libraries(generate PRIVATE decoder::static)
