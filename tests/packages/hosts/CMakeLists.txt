cmake_minimum_required(VERSION 3.18)
project(host CXX)

find_package(runsdk 0.1 REQUIRED)
add_executable(host host.cc)
target_link_libraries(host PRIVATE runsdk::runsdk)
