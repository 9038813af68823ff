# The target `tidy` runs clang-tidy on each C++ file that has changed, or whose headers have.
find_program(CLANG_TIDY clang-tidy REQUIRED)

file(GLOB_RECURSE tidy_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} src/*.cc tests/*.cc
     bindings/*.cc examples/*.cc bench/*.cc)
file(GLOB tidy_settings .clang-tidy */.clang-tidy)

foreach(source IN LISTS tidy_sources)
  string(REPLACE "/" "-" name ${source})
  set(stamp ${PROJECT_BINARY_DIR}/lint/${name}.passed)
  add_custom_command(
    OUTPUT ${stamp}
    COMMAND ${CLANG_TIDY} --quiet -p ${PROJECT_BINARY_DIR} --extra-arg=-fno-caret-diagnostics
            --extra-arg=-Wp,-dependency-file,${stamp}.d,-MT,${stamp} ${PROJECT_SOURCE_DIR}/${source}
    COMMAND ${CMAKE_COMMAND} -E touch ${stamp}
    DEPENDS ${PROJECT_SOURCE_DIR}/${source} ${tidy_settings}
    DEPFILE ${stamp}.d
    COMMENT "clang-tidy ${source}"
    VERBATIM)
  list(APPEND tidy_stamps ${stamp})
endforeach()

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/lint)
add_custom_target(tidy DEPENDS ${tidy_stamps})
# That is where the npm packages are installed, and Node-API's headers with them.
add_dependencies(tidy runsdk-worker)
