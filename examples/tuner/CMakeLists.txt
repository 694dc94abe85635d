# A program that uses Hone's C++ API. Configure it with -DCMAKE_PREFIX_PATH=PREFIX, where Hone is installed.
cmake_minimum_required(VERSION 3.20)
project(TunerExample LANGUAGES CXX)

find_package(Hone REQUIRED)
add_executable(tuner-example main.cpp)
target_link_libraries(tuner-example PRIVATE Hone::hone)
