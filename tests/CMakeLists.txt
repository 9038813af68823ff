find_package(GTest CONFIG REQUIRED)
find_package(rapidcheck CONFIG REQUIRED)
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

set(crash_sources actor.cc books.cc process.cc schedule.cc session_books.cc simulated_connection.cc)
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

# The tests of crashes are also a program of their own, which is quick to build without sanitizers.
set(crash_test_sources crashes/kill_test.cc crashes/simulation_test.cc store/interleaver.cc support/harness.cc support/stores.cc)
list(TRANSFORM crash_test_sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *_test.cc)
list(REMOVE_ITEM test_sources ${crash_test_sources})
# An emulator is slow, so tests/arm64 runs only these.
if(CMAKE_CROSSCOMPILING)
  list(FILTER test_sources INCLUDE REGEX "/tests/(isolate/|machine/|checkpoint/|store/frozen_test)")
endif()
list(APPEND test_sources ${CMAKE_CURRENT_SOURCE_DIR}/fuzz/targets.cc ${CMAKE_CURRENT_SOURCE_DIR}/support/simulation.cc)

runsdk_unite(crash_test_sources crash-tests)
add_library(runsdk_test_objects OBJECT ${crash_test_sources})
target_link_libraries(runsdk_test_objects PUBLIC runsdk_schedules nlohmann_json::nlohmann_json GTest::gtest_main rapidcheck
                                          PRIVATE imported::PQ)
# Tests wait for processes, not for their own code, and this halves the time to compile them.
target_compile_options(runsdk_test_objects PUBLIC -O0)
target_compile_definitions(runsdk_test_objects PUBLIC RUNSDK_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                                      RUNSDK_NODE="${NODE}" RUNSDK_GIT="${GIT}"
                                                      RUNSDK_CXX="${CMAKE_CXX_COMPILER}" RUNSDK_CLANG="${CLANG}"
                                                      RUNSDK_BIN_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
add_executable(runsdk_crash_tests)
target_link_libraries(runsdk_crash_tests PRIVATE runsdk_test_objects)
add_dependencies(runsdk_crash_tests bank_worker)

runsdk_unite(test_sources tests)
add_executable(runsdk_tests ${test_sources})
target_link_libraries(runsdk_tests PRIVATE runsdk_test_objects)
target_precompile_headers(runsdk_tests PRIVATE ${RUNSDK_STANDARD_HEADERS} <gtest/gtest.h> <runsdk/runsdk.h>)
add_dependencies(runsdk_tests stand_in_sandbox runsdk_cli embed refund_desk bank_worker)
gtest_discover_tests(runsdk_tests DISCOVERY_MODE PRE_TEST TEST_FILTER "-Postgres.*:*Races.*:Kills*")

# Runs suites on a kind of store, with one server for each suite.
function(runsdk_test_on prefix store program)
  foreach(suite IN LISTS ARGN)
    # That one alters copies of the store's file.
    add_test(NAME ${prefix}.${suite} COMMAND ${program} --gtest_filter=${suite}.*:-*FirstBadReceiptOfAStore)
    set_tests_properties(${prefix}.${suite} PROPERTIES ENVIRONMENT RUNSDK_TEST_STORE=${store} LABELS ${program})
  endforeach()
endfunction()

runsdk_test_on(OnPostgres postgres runsdk_tests Store Authority Audit Work Events Deploy Frozen KeyValue IdleRules SlowWork
               Postgres Erasing Retention Contents LateResults Signing Races ResealRaces IndependenceRaces StoredSessions
               QuickRuns SqlDatabase)
runsdk_test_on(BehindPgBouncer pgbouncer runsdk_tests Store Work Events KeyValue Erasing Retention Races ResealRaces
               IndependenceRaces)
# Under ASan these take five times as long, so `make test` runs them in the optimized build.
runsdk_test_on(OnSqlite sqlite runsdk_crash_tests Kills Schedules)
runsdk_test_on(OnPostgres postgres runsdk_crash_tests Kills KillsWithoutALock Schedules)
runsdk_test_on(BehindPgBouncer pgbouncer runsdk_crash_tests Kills)
