# The target `tidy` runs clang-tidy on each C++ file that has changed, or whose headers have.
find_program(CLANG_TIDY clang-tidy REQUIRED)
find_program(CLANG NAMES clang++-22 REQUIRED)

file(GLOB_RECURSE tidy_sources CONFIGURE_DEPENDS src/*.cc tests/*.cc bindings/*.cc examples/*.cc bench/*.cc)
get_property(united GLOBAL PROPERTY RUNSDK_UNITED)
get_property(units GLOBAL PROPERTY RUNSDK_UNITS)
list(REMOVE_ITEM tidy_sources ${united})
list(PREPEND tidy_sources ${units})
set(tidy_settings ${PROJECT_SOURCE_DIR}/.clang-tidy)

# The flags differ a little from those of each source, in nothing that a check looks at.
set(tidy_headers ${PROJECT_BINARY_DIR}/lint/standard_headers.pch)
cmake_path(GET CMAKE_CXX_COMPILER FILENAME compiler)
string(REGEX REPLACE "-[^-]*$" "" triple ${compiler})
add_custom_command(
  OUTPUT ${tidy_headers}
  COMMAND ${CLANG} --target=${triple} -std=c++20 -D_GLIBCXX_ASSERTIONS -DNDEBUG -fpch-instantiate-templates
          -x c++-header ${RUNSDK_STANDARD_HEADERS} -o ${tidy_headers}
  DEPENDS ${RUNSDK_STANDARD_HEADERS} ${CLANG}
  VERBATIM)
set(tidy_flags -fno-caret-diagnostics -Wno-ignored-gch -Xclang -fno-validate-pch -include-pch ${tidy_headers})
list(TRANSFORM tidy_flags PREPEND --extra-arg=)

foreach(source IN LISTS tidy_sources)
  file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${source})
  string(REPLACE "/" "-" name ${name})
  set(stamp ${PROJECT_BINARY_DIR}/lint/${name}.passed)
  add_custom_command(
    OUTPUT ${stamp}
    COMMAND ${CLANG_TIDY} --quiet -p ${PROJECT_BINARY_DIR} --config-file=${tidy_settings} ${tidy_flags}
            --extra-arg=-Wp,-dependency-file,${stamp}.d,-MT,${stamp} ${source}
    COMMAND ${CMAKE_COMMAND} -E touch ${stamp}
    DEPENDS ${source} ${tidy_settings} ${tidy_headers}
    DEPFILE ${stamp}.d
    COMMENT "clang-tidy ${name}"
    VERBATIM)
  list(APPEND tidy_stamps ${stamp})
endforeach()

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/lint)
add_custom_target(tidy DEPENDS ${tidy_stamps})
# That is where the npm packages are installed, and Node-API's headers with them.
add_dependencies(tidy runsdk-worker)
