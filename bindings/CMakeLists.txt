file(GLOB bridge_sources CONFIGURE_DEPENDS bridge/*.cc)
runsdk_unite(bridge_sources bridge)
add_library(runsdk_bridge STATIC ${bridge_sources})
target_include_directories(runsdk_bridge PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
runsdk_precompile(runsdk_bridge)
target_link_libraries(runsdk_bridge PUBLIC runsdk)

# A module exports its entry point and nothing else.
function(runsdk_module target file_name entry_points)
  add_library(${target} MODULE ${ARGN})
  target_link_libraries(${target} PRIVATE runsdk_bridge)
  set_target_properties(${target} PROPERTIES PREFIX "" SUFFIX "" OUTPUT_NAME ${file_name})
  set(script ${CMAKE_CURRENT_BINARY_DIR}/${target}.map)
  file(CONFIGURE OUTPUT ${script} CONTENT "{ global: ${entry_points}; local: *; };")
  target_link_options(${target} PRIVATE LINKER:--version-script=${script})
endfunction()

find_path(NODE_API_INCLUDE_DIR node_api.h PATH_SUFFIXES node REQUIRED)
runsdk_module(runsdk_node runsdk.node "napi_register_module_v1; node_api_module_*" node/addon.cc)
target_include_directories(runsdk_node SYSTEM PRIVATE ${NODE_API_INCLUDE_DIR}
                                                      ${PROJECT_SOURCE_DIR}/node_modules/node-addon-api)
# Node-API 8 is in every Node from 20 on. A worker thread can be stopped while it throws.
target_compile_definitions(runsdk_node PRIVATE NAPI_VERSION=8 NAPI_CPP_EXCEPTIONS
                                               NODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS)
# That is where the npm packages are installed.
add_dependencies(runsdk_node runsdk-worker)

find_path(NANOBIND_DIR src/nb_combined.cpp PATH_SUFFIXES lib/python3.11/site-packages/nanobind
          HINTS ${CMAKE_PREFIX_PATH} NO_CMAKE_FIND_ROOT_PATH REQUIRED)
set_source_files_properties(${NANOBIND_DIR}/src/nb_combined.cpp PROPERTIES COMPILE_OPTIONS "-w;-fno-strict-aliasing")

function(runsdk_python_module target file_name headers)
  runsdk_module(${target} ${file_name} PyInit__native python/module.cc ${NANOBIND_DIR}/src/nb_combined.cpp)
  find_path(${target}_INCLUDE_DIR Python.h PATH_SUFFIXES ${headers} HINTS ${CMAKE_PREFIX_PATH}
            NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH REQUIRED)
  target_include_directories(${target} SYSTEM PRIVATE ${${target}_INCLUDE_DIR} ${NANOBIND_DIR}/include
                                                      ${NANOBIND_DIR}/ext/robin_map/include)
  # The module has a C++ library of its own, so it must share no state with other nanobind modules.
  target_compile_definitions(${target} PRIVATE NB_DOMAIN=runsdk ${ARGN})
endfunction()

runsdk_python_module(runsdk_python_311 _native.cpython-311-${CMAKE_SYSTEM_PROCESSOR}-linux-gnu.so include/python3.11)
runsdk_python_module(runsdk_python_abi3 _native.abi3.so envs/stable-abi/include/python3.12 Py_LIMITED_API=0x030C0000)
