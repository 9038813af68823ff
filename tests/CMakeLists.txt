find_package(GTest CONFIG REQUIRED)
find_package(rapidcheck CONFIG REQUIRED)
find_program(NODE node REQUIRED)
include(GoogleTest)

add_library(runsdk_test_system STATIC support/processes.cc support/scratch.cc)
target_include_directories(runsdk_test_system PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})

add_executable(stand_in_worker support/stand_in_worker.cc)
target_link_libraries(stand_in_worker PRIVATE runsdk_zygote)
# It runs in the real sandbox, which allows nothing that a sanitizer needs.
target_compile_options(stand_in_worker PRIVATE -fno-sanitize=all)
target_link_options(stand_in_worker PRIVATE -fno-sanitize=all)

# The packages' test builds it against the C++ archive. It is here for the compiler and the linter.
add_executable(package_host packages/hosts/host.cc)
target_link_libraries(package_host PRIVATE runsdk::runsdk)

file(GLOB test_sources CONFIGURE_DEPENDS */*_test.cc)
add_executable(runsdk_tests ${test_sources} support/harness.cc support/simulation.cc)
target_link_libraries(runsdk_tests PRIVATE runsdk_internals runsdk_test_system imported::SQLITE
                                           nlohmann_json::nlohmann_json GTest::gtest_main rapidcheck)
# Tests wait for processes, not for their own code, and this halves the time to compile them.
target_compile_options(runsdk_tests PRIVATE -O0)
target_precompile_headers(runsdk_tests PRIVATE ${RUNSDK_STANDARD_HEADERS} <gtest/gtest.h> <runsdk/runsdk.h>)
target_compile_definitions(runsdk_tests PRIVATE RUNSDK_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                                RUNSDK_NODE="${NODE}"
                                                RUNSDK_BIN_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
add_dependencies(runsdk_tests stand_in_worker runsdk_cli embed refund_desk)
gtest_discover_tests(runsdk_tests DISCOVERY_MODE PRE_TEST)
