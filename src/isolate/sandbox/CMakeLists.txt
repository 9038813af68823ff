set(guest ${PROJECT_SOURCE_DIR}/src/isolate/guest)
set(packages ${PROJECT_SOURCE_DIR}/node_modules/runsdk-installed/build)
set(bundle ${CMAKE_CURRENT_BINARY_DIR}/guest.js)
set(snapshot ${CMAKE_CURRENT_BINARY_DIR}/guest.snapshot)

# The zygote and the sandbox, without V8.
add_library(runsdk_zygote STATIC channel.cc linux/children.cc linux/oom_score.cc linux/sandbox.cc linux/seccomp.cc
            linux/zygote.cc)
runsdk_expose_headers(runsdk_zygote PUBLIC isolate)
runsdk_expose_headers(runsdk_zygote PUBLIC base/os)
target_link_libraries(runsdk_zygote PRIVATE imported::SECCOMP Threads::Threads)

# A build with sanitizers lies inside the usual one, and takes its sandbox programs.
if(RUNSDK_SANITIZE)
  file(MAKE_DIRECTORY ${RUNSDK_SANDBOX_DIRECTORY})
  foreach(program runsdk-worker runsdk-database)
    file(CREATE_LINK ${PROJECT_BINARY_DIR}/../libexec/runsdk/${program} ${RUNSDK_SANDBOX_DIRECTORY}/${program} SYMBOLIC)
  endforeach()
  add_custom_target(runsdk-worker)
  return()
endif()

set(engine_sources clone.cc engine.cc libraries.cc locale.cc memory_guard.cc modules.cc natives.cc
    package_files.cc platform.cc)
list(TRANSFORM engine_sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
runsdk_unite(engine_sources engine)
add_library(runsdk_engine STATIC ${engine_sources})
target_link_libraries(runsdk_engine PUBLIC runsdk_zygote imported::V8 ICU::i18n ICU::uc)
# V8 is built without type information, so classes that derive from its own must be too.
target_compile_options(runsdk_engine PUBLIC $<$<COMPILE_LANGUAGE:CXX>:-fno-rtti>)

foreach(step snapshot precompile)
  add_executable(runsdk-${step} ${step}_main.cc)
  target_link_libraries(runsdk-${step} PRIVATE runsdk_engine)
  set_target_properties(runsdk-${step} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endforeach()

add_custom_command(
  OUTPUT ${packages}
  COMMAND ${CMAKE_COMMAND} -E env NPM=${NPM} ${PROJECT_SOURCE_DIR}/tools/install.sh build
  DEPENDS ${PROJECT_SOURCE_DIR}/tools/package-lock.json
  COMMENT "Installing npm packages"
  VERBATIM)

file(GLOB_RECURSE guest_sources CONFIGURE_DEPENDS ${guest}/*.ts)
add_custom_command(
  OUTPUT ${bundle}
  COMMAND ${ESBUILD} ${guest}/main.ts --bundle --format=iife --global-name=guest --target=esnext
          --minify-whitespace --minify-syntax --log-level=warning "--banner:js='use strict'"
          "--define:ARCHITECTURE=\"${CMAKE_SYSTEM_PROCESSOR}\""
          "--footer:js=return guest" --outfile=${bundle} --metafile=${CMAKE_CURRENT_BINARY_DIR}/guest.meta.json
  DEPENDS ${guest_sources} ${packages}
  COMMENT "Bundling the guest"
  VERBATIM)

# What few scripts need stays out of the snapshot, and is compiled by the task that first uses it.
file(GLOB library_sources CONFIGURE_DEPENDS ${guest}/libraries/*.ts)
list(TRANSFORM library_sources REPLACE ".*/(.*)\\.ts$" "\\1" OUTPUT_VARIABLE library_names)
list(TRANSFORM library_names REPLACE ".+" "${CMAKE_CURRENT_BINARY_DIR}/libraries/\\0.js" OUTPUT_VARIABLE libraries)
# The checker has TypeScript under a second name, and so with a code cache of its own.
list(APPEND libraries ${CMAKE_CURRENT_BINARY_DIR}/libraries/typescript_for_check.js)
list(TRANSFORM libraries REPLACE "js$" "cache" OUTPUT_VARIABLE caches)
# TypeScript asks for these only where it finds Node.
set(node_only crypto fs inspector os path perf_hooks source-map-support)
list(TRANSFORM node_only PREPEND --external:)
# Packages test for these globals, which a run may lack and an application may replace. So each bundle
# declares empty variables of the same names. library-globals.ts hides them as properties too.
set(library_banner "'use strict'$<SEMICOLON>var Buffer,global,process,require,self$<SEMICOLON>")
set(library_options --bundle --format=iife --global-name=library --target=esnext --minify-whitespace --minify-syntax
    --legal-comments=none --log-level=error "--banner:js=${library_banner}" "--footer:js=return library"
    --platform=neutral --main-fields=module,main --outdir=libraries)
set(library_globals --inject:${guest}/library-globals.ts)
list(REMOVE_ITEM library_sources ${guest}/libraries/url.ts ${guest}/libraries/check.ts)
set(lazy ${guest}/libraries/url/lazy.ts)
set(node_imports ${guest}/libraries/url/node-imports.ts)
set(standard_types ${CMAKE_CURRENT_BINARY_DIR}/standard-types.txt)
add_custom_command(
  OUTPUT ${standard_types}
  COMMAND ${NODE} ${CMAKE_CURRENT_SOURCE_DIR}/standard-types.js ${standard_types}
  DEPENDS standard-types.js ${packages}
  COMMENT "Gathering TypeScript's library files"
  VERBATIM)
add_custom_command(
  OUTPUT ${libraries}
  COMMAND ${ESBUILD} ${library_sources} ${library_options} ${library_globals} ${node_only} --metafile=libraries.meta.json
          --alias:node:querystring=${node_imports} --alias:node:path=${node_imports}
  COMMAND ${ESBUILD} ${guest}/libraries/url.ts ${library_options} ${library_globals} --inject:${lazy} --alias:tr46=${lazy}
          --alias:@exodus/bytes/encoding.js=${lazy} --alias:@exodus/bytes/whatwg.js=${lazy} --metafile=url.meta.json
  # The checker reads the script's real globals.
  COMMAND ${ESBUILD} ${guest}/libraries/check.ts ${library_options} --alias:typescript=${guest}/check/compiler.ts
          --alias:standard-types=${standard_types} --metafile=check.meta.json
  COMMAND ${CMAKE_COMMAND} -E copy libraries/typescript.js libraries/typescript_for_check.js
  DEPENDS ${guest_sources} ${packages} ${standard_types}
  COMMENT "Bundling the guest's libraries"
  VERBATIM)

add_custom_command(
  OUTPUT ${snapshot}
  COMMAND runsdk-snapshot ${bundle} ${snapshot}
  DEPENDS runsdk-snapshot ${bundle}
  COMMENT "Taking a snapshot of the guest"
  VERBATIM)

add_custom_command(
  OUTPUT ${caches}
  COMMAND runsdk-precompile ${snapshot} ${libraries}
  DEPENDS runsdk-precompile ${snapshot} ${libraries}
  COMMENT "Compiling the guest's libraries"
  VERBATIM)

add_executable(runsdk-worker main.cc linux/madvise.cc linux/pages.cc embedded.S)
target_link_libraries(runsdk-worker PRIVATE runsdk_engine)
list(JOIN library_names "," library_list)
set_source_files_properties(
  embedded.S PROPERTIES OBJECT_DEPENDS "${snapshot};${libraries};${caches}" COMPILE_DEFINITIONS "RUNSDK_LIBRARIES=${library_list}"
                        COMPILE_OPTIONS "-Wa,-I${CMAKE_CURRENT_BINARY_DIR}")
set_target_properties(runsdk-worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${RUNSDK_SANDBOX_DIRECTORY})

# SQLite is a program of its own, so that tasks do not load it and it does not load V8.
file(GLOB_RECURSE database_sources CONFIGURE_DEPENDS database/*.cc)
runsdk_unite(database_sources database-program)
add_executable(runsdk-database ${database_sources})
runsdk_expose_headers(runsdk-database PRIVATE capabilities)
target_link_libraries(runsdk-database PRIVATE runsdk_zygote imported::SQLITE)
set_target_properties(runsdk-database PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${RUNSDK_SANDBOX_DIRECTORY})
# Whatever needs the one program can then count on the other.
add_dependencies(runsdk-worker runsdk-database)
