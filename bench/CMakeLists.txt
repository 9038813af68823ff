find_package(benchmark CONFIG REQUIRED)

foreach(name engine fleet)
  add_executable(${name}_bench EXCLUDE_FROM_ALL ${name}_bench.cc)
  target_link_libraries(${name}_bench PRIVATE runsdk::runsdk runsdk_test_system benchmark::benchmark)
endforeach()
