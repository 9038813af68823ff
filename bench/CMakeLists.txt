find_package(benchmark CONFIG REQUIRED)

foreach(name engine fleet fetch)
  add_executable(${name}_bench EXCLUDE_FROM_ALL ${name}_bench.cc)
  target_link_libraries(${name}_bench PRIVATE runsdk::runsdk runsdk_test_system benchmark::benchmark)
endforeach()
target_link_libraries(fetch_bench PRIVATE imported::CURL)
target_compile_definitions(fetch_bench PRIVATE RUNSDK_NODE="${NODE}"
                           RUNSDK_FETCH_SERVER="${CMAKE_CURRENT_SOURCE_DIR}/fetch_server.js")
