include(CMakeFindDependencyMacro)
find_dependency(Threads)

if(NOT TARGET runsdk::runsdk)
  get_filename_component(_runsdk_root "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  add_library(runsdk::runsdk SHARED IMPORTED)
  set_target_properties(runsdk::runsdk PROPERTIES IMPORTED_LOCATION "${_runsdk_root}/lib/librunsdk.so"
                                                  INTERFACE_INCLUDE_DIRECTORIES "${_runsdk_root}/include"
                                                  INTERFACE_COMPILE_FEATURES cxx_std_20
                                                  INTERFACE_LINK_LIBRARIES Threads::Threads)
  # The library needs the libstdc++ of GCC 14 or later. With any other compiler, use the bundled one.
  if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "GNU" OR CMAKE_CXX_COMPILER_VERSION VERSION_LESS 14)
    set_property(TARGET runsdk::runsdk APPEND PROPERTY INTERFACE_LINK_LIBRARIES
                                                       "${_runsdk_root}/lib/runsdk/libstdc++.so.6")
  endif()
  unset(_runsdk_root)
endif()
