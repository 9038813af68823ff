add_library(runsdk_test_system STATIC support/processes.cc support/scratch.cc)
target_include_directories(runsdk_test_system PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
