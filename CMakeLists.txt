cmake_minimum_required(VERSION 3.28)
file(READ package.json manifest)
string(JSON version GET "${manifest}" version)
project(runsdk VERSION ${version} LANGUAGES CXX ASM)

option(RUNSDK_DEVELOP "Build the bindings, packages, tests, examples and benchmarks, and fail on warnings" OFF)
set(RUNSDK_SANITIZE "" CACHE STRING "Sanitizers for the host's side, such as address,undefined")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# The library finds the worker by this layout, which an installation shares.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(RUNSDK_WORKER_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/runsdk)

add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wconversion;-Wno-missing-field-initializers>"
                    -fstack-protector-strong -fstack-clash-protection)
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_link_options(LINKER:-z,relro,-z,now,--as-needed)
if(RUNSDK_DEVELOP)
  set(CMAKE_COMPILE_WARNING_AS_ERROR ON)
endif()

include(cmake/dependencies.cmake)
include(cmake/units.cmake)
include(cmake/rooms.cmake)

add_subdirectory(src/isolate/worker)
# The worker is left out: its sandbox allows nothing that a sanitizer needs.
if(RUNSDK_SANITIZE)
  add_compile_options(-fsanitize=${RUNSDK_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${RUNSDK_SANITIZE})
endif()
add_subdirectory(src)

if(RUNSDK_DEVELOP)
  enable_testing()
  add_subdirectory(bindings)
  add_subdirectory(packaging)
  add_subdirectory(examples)
  add_subdirectory(tests)
  add_subdirectory(bench)
  include(cmake/tidy.cmake)
endif()
