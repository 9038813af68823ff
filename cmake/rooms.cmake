# Each room's headers are reached through a folder of its own in the build tree, which only targets
# that link the room have on their path. To include any other room is a compile error.
function(runsdk_expose_headers target scope room)
  set(root ${PROJECT_BINARY_DIR}/rooms/${room})
  file(MAKE_DIRECTORY ${root})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/src/${room} ${root}/${room} SYMBOLIC)
  target_include_directories(${target} ${scope} ${root} ${PROJECT_SOURCE_DIR}/include)
endfunction()

# A room is every source in its folder. The other arguments are the rooms that it may include.
function(runsdk_room room)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${room}/*.cc)
  list(FILTER sources EXCLUDE REGEX "/src/isolate/worker/")
  add_library(runsdk_${room} OBJECT ${sources})
  runsdk_expose_headers(runsdk_${room} PUBLIC ${room})
  list(TRANSFORM ARGN PREPEND runsdk_)
  target_link_libraries(runsdk_${room} PUBLIC ${ARGN})
endfunction()
