# Each room's headers are reached through a folder of its own in the build tree, which only targets
# that link the room have on their path. To include any other room is a compile error.
function(runsdk_expose_headers target scope room)
  set(root ${PROJECT_BINARY_DIR}/rooms/${room})
  file(MAKE_DIRECTORY ${root})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/src/${room} ${root}/${room} SYMBOLIC)
  target_include_directories(${target} ${scope} ${root} ${PROJECT_SOURCE_DIR}/include)
endfunction()

file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/empty.cc CONTENT "")
set(RUNSDK_STANDARD_HEADERS ${PROJECT_SOURCE_DIR}/cmake/standard_headers.h)

# For a library. All that use it must have the flags of the first.
function(runsdk_precompile target)
  if(NOT TARGET runsdk_headers)
    add_library(runsdk_headers OBJECT ${PROJECT_BINARY_DIR}/empty.cc)
    target_precompile_headers(runsdk_headers PRIVATE ${RUNSDK_STANDARD_HEADERS})
  endif()
  target_precompile_headers(${target} REUSE_FROM runsdk_headers)
endfunction()

# A room is every source in its folder. The other arguments are the rooms that it may include.
function(runsdk_room room)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${room}/*.cc)
  list(FILTER sources EXCLUDE REGEX "/src/isolate/worker/")
  runsdk_unite(sources ${room})
  add_library(runsdk_${room} OBJECT ${sources})
  runsdk_expose_headers(runsdk_${room} PUBLIC ${room})
  runsdk_precompile(runsdk_${room})
  list(TRANSFORM ARGN PREPEND runsdk_)
  target_link_libraries(runsdk_${room} PUBLIC ${ARGN})
endfunction()
