find_program(PYTHON python3 REQUIRED)

file(GLOB scripts CONFIGURE_DEPENDS *.py *.js *.cmake *.pc)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/bindings/node/src/*
     ${PROJECT_SOURCE_DIR}/bindings/python/runsdk/*.py* ${PROJECT_SOURCE_DIR}/include/*
     ${PROJECT_SOURCE_DIR}/src/isolate/guest/values/*)
list(FILTER sources EXCLUDE REGEX "__pycache__")

# `packages` lays them out in dist/, where the tests use them. `dist` makes the archives of that.
add_custom_command(
  OUTPUT staged
  COMMAND ${PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/stage.py ${PROJECT_BINARY_DIR}
  COMMAND ${CMAKE_COMMAND} -E touch staged
  DEPENDS ${scripts} ${sources} runsdk runsdk_cli runsdk-worker runsdk-database runsdk_node runsdk_python_311 runsdk_python_abi3
  COMMENT "Laying out the packages"
  VERBATIM)
add_custom_target(packages DEPENDS staged)

add_custom_command(
  OUTPUT archived
  COMMAND ${PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/archive.py
  COMMAND ${CMAKE_COMMAND} -E touch archived
  DEPENDS staged ${PROJECT_SOURCE_DIR}/package.json ${PROJECT_SOURCE_DIR}/pyproject.toml
  COMMENT "Making the archives"
  VERBATIM)
add_custom_target(dist DEPENDS archived)
add_dependencies(dist packages)
