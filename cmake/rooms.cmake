# Each room's headers are reached through a folder of its own in the build tree, which only targets
# that link the room have on their path. To include any other room is a compile error.
function(runsdk_expose_headers target scope room)
  string(REPLACE "/" "_" name ${room})
  set(root ${PROJECT_BINARY_DIR}/rooms/${name})
  cmake_path(GET room PARENT_PATH parent)
  file(MAKE_DIRECTORY ${root}/${parent})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/src/${room} ${root}/${room} SYMBOLIC)
  target_include_directories(${target} ${scope} ${root} ${PROJECT_SOURCE_DIR}/include)
endfunction()

# For a program that links the shared library. Of the base, it can use what is marked RUNSDK_EXPORT.
function(runsdk_expose_base target)
  foreach(room text os value model net)
    runsdk_expose_headers(${target} PRIVATE base/${room})
  endforeach()
endfunction()

file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/empty.cc CONTENT "")
string(TOLOWER ${CMAKE_SYSTEM_NAME} RUNSDK_SYSTEM)
set(RUNSDK_STANDARD_HEADERS ${PROJECT_SOURCE_DIR}/cmake/standard_headers.h)

# For a library. All that use it must have the flags of the first.
function(runsdk_precompile target)
  if(NOT TARGET runsdk_headers)
    add_library(runsdk_headers OBJECT ${PROJECT_BINARY_DIR}/empty.cc)
    target_precompile_headers(runsdk_headers PRIVATE ${RUNSDK_STANDARD_HEADERS})
  endif()
  target_precompile_headers(${target} REUSE_FROM runsdk_headers)
endfunction()

# A room is every source in its folder of src. The other arguments are the rooms that it may include,
# along with the rooms that those may. The target of the room base/os is runsdk_base_os.
function(runsdk_room room)
  string(REPLACE "/" "_" name ${room})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${room}/*.cc)
  list(FILTER sources EXCLUDE REGEX "/src/(isolate/sandbox/|base/net/listener.cc$)")
  # Each operating system has a folder in base/os, and only this system's is built.
  set(portable ${sources})
  list(FILTER portable EXCLUDE REGEX "/src/base/os/.+/")
  list(FILTER sources INCLUDE REGEX "/src/base/os/${RUNSDK_SYSTEM}/")
  list(APPEND sources ${portable})
  runsdk_unite(sources ${name})
  add_library(runsdk_${name} OBJECT ${sources})
  runsdk_expose_headers(runsdk_${name} PUBLIC ${room})
  runsdk_precompile(runsdk_${name})
  list(TRANSFORM ARGN REPLACE "/" "_")
  list(TRANSFORM ARGN PREPEND runsdk_)
  target_link_libraries(runsdk_${name} PUBLIC ${ARGN})
  set_property(GLOBAL APPEND PROPERTY RUNSDK_ROOMS runsdk_${name})
endfunction()
