find_package(GTest CONFIG REQUIRED)
find_package(rapidcheck CONFIG REQUIRED)
find_program(NODE node REQUIRED)
find_program(PYTHON python3 REQUIRED)
find_program(GIT git REQUIRED)
find_program(CLANG NAMES clang++-22 REQUIRED)
include(GoogleTest)

set(system_sources processes.cc scratch.cc postgres_server.cc delay_proxy.cc)
list(TRANSFORM system_sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/support/)
runsdk_unite(system_sources test-system)
add_library(runsdk_test_system STATIC ${system_sources})
target_include_directories(runsdk_test_system PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(runsdk_test_system PRIVATE RUNSDK_PYTHON="${PYTHON}"
                           RUNSDK_POSTGRES_SCRIPT="${CMAKE_CURRENT_SOURCE_DIR}/support/postgres.py")

set(crash_sources actor.cc books.cc process.cc schedule.cc simulated_connection.cc)
list(TRANSFORM crash_sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/crashes/)
runsdk_unite(crash_sources crashes)
add_library(runsdk_schedules STATIC ${crash_sources})
runsdk_precompile(runsdk_schedules)
target_link_libraries(runsdk_schedules PUBLIC runsdk_internals runsdk_test_system)
add_executable(runsdk_simulate crashes/simulate_main.cc)
target_link_libraries(runsdk_simulate PRIVATE runsdk_schedules)

add_executable(bank_worker crashes/bank_main.cc)
target_link_libraries(bank_worker PRIVATE runsdk_internals runsdk_test_system)
target_compile_options(bank_worker PRIVATE -O0)

add_executable(stand_in_sandbox support/stand_in_sandbox.cc)
target_link_libraries(stand_in_sandbox PRIVATE runsdk_zygote)
# It runs in the real sandbox, which allows nothing that a sanitizer needs.
target_compile_options(stand_in_sandbox PRIVATE -fno-sanitize=all)
target_link_options(stand_in_sandbox PRIVATE -fno-sanitize=all)

# Other builds only lint it.
add_executable(runsdk_fuzz EXCLUDE_FROM_ALL fuzz/fuzz_main.cc fuzz/targets.cc)
target_link_libraries(runsdk_fuzz PRIVATE runsdk_internals runsdk_test_system)
target_link_options(runsdk_fuzz PRIVATE -fsanitize=fuzzer)

add_executable(confined EXCLUDE_FROM_ALL support/confined_main.cc)
target_link_libraries(confined PRIVATE runsdk_test_system)

# The packages' test builds it against the C++ archive. It is here for the compiler and the linter.
add_executable(package_host packages/hosts/host.cc)
target_link_libraries(package_host PRIVATE runsdk::runsdk)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *_test.cc)
foreach(source fuzz/targets.cc store/interleaver.cc support/harness.cc support/simulation.cc support/stores.cc)
  list(APPEND test_sources ${CMAKE_CURRENT_SOURCE_DIR}/${source})
endforeach()
runsdk_unite(test_sources tests)
add_executable(runsdk_tests ${test_sources})
target_link_libraries(runsdk_tests PRIVATE runsdk_schedules nlohmann_json::nlohmann_json GTest::gtest_main rapidcheck)
# Tests wait for processes, not for their own code, and this halves the time to compile them.
target_compile_options(runsdk_tests PRIVATE -O0)
target_precompile_headers(runsdk_tests PRIVATE ${RUNSDK_STANDARD_HEADERS} <gtest/gtest.h> <runsdk/runsdk.h>)
target_compile_definitions(runsdk_tests PRIVATE RUNSDK_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                                RUNSDK_NODE="${NODE}" RUNSDK_GIT="${GIT}"
                                                RUNSDK_CXX="${CMAKE_CXX_COMPILER}" RUNSDK_CLANG="${CLANG}"
                                                RUNSDK_BIN_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
add_dependencies(runsdk_tests stand_in_sandbox runsdk_cli embed refund_desk bank_worker)
gtest_discover_tests(runsdk_tests DISCOVERY_MODE PRE_TEST TEST_FILTER "-Postgres.*:*Races.*:KillsWithoutALock.*")

# The contract of a store once more, with one server for each suite.
foreach(suite Store Authority Audit Work Events Deploy Frozen KeyValue IdleRules SlowWork Kills Postgres
              Erasing Retention Contents LateResults Signing Races ResealRaces IndependenceRaces KillsWithoutALock Schedules)
  # That one alters copies of the store's file.
  add_test(NAME OnPostgres.${suite} COMMAND runsdk_tests --gtest_filter=${suite}.*:-*FirstBadReceiptOfAStore)
  set_tests_properties(OnPostgres.${suite} PROPERTIES ENVIRONMENT RUNSDK_TEST_STORE=postgres)
endforeach()
foreach(suite Store Work Events KeyValue Erasing Retention Races ResealRaces IndependenceRaces Kills Schedules)
  add_test(NAME BehindPgBouncer.${suite} COMMAND runsdk_tests --gtest_filter=${suite}.*)
  set_tests_properties(BehindPgBouncer.${suite} PROPERTIES ENVIRONMENT RUNSDK_TEST_STORE=pgbouncer)
endforeach()
# The longest start first, so that no core waits for them at the end.
set_tests_properties(OnPostgres.Kills BehindPgBouncer.Kills PROPERTIES COST 100)
