find_package(benchmark CONFIG REQUIRED)

add_executable(runsdk_bench engine_bench.cc)
target_link_libraries(runsdk_bench PRIVATE runsdk::runsdk runsdk_test_system benchmark::benchmark)
