find_package(benchmark CONFIG REQUIRED)

foreach(name engine session fleet fetch)
  add_executable(${name}_bench EXCLUDE_FROM_ALL ${name}_bench.cc)
  target_link_libraries(${name}_bench PRIVATE runsdk::runsdk runsdk_test_system benchmark::benchmark)
endforeach()
target_link_libraries(fetch_bench PRIVATE imported::CURL)
target_compile_definitions(fetch_bench PRIVATE RUNSDK_NODE="${NODE}"
                           RUNSDK_FETCH_SERVER="${CMAKE_CURRENT_SOURCE_DIR}/fetch_server.js")

find_program(PGBENCH pgbench REQUIRED)
find_program(PSQL psql REQUIRED)
file(GLOB fleet_sources CONFIGURE_DEPENDS fleet/*.cc)
runsdk_unite(fleet_sources fleet-bench)
target_sources(fleet_bench PRIVATE ${fleet_sources})
target_include_directories(fleet_bench PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(fleet_bench PRIVATE RUNSDK_PGBENCH="${PGBENCH}" RUNSDK_PSQL="${PSQL}"
                           RUNSDK_NODE_MODULES="${PROJECT_SOURCE_DIR}/node_modules")
runsdk_optimize_lightly(fleet_bench)
