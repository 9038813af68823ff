set(guest ${PROJECT_SOURCE_DIR}/src/isolate/guest)
set(packages ${PROJECT_SOURCE_DIR}/node_modules/.package-lock.json)
set(bundle ${CMAKE_CURRENT_BINARY_DIR}/guest.js)
set(snapshot ${CMAKE_CURRENT_BINARY_DIR}/guest.snapshot)

# The zygote and the sandbox, without V8.
add_library(runsdk_zygote STATIC channel.cc linux_sandbox.cc linux_seccomp.cc linux_zygote.cc)
runsdk_expose_headers(runsdk_zygote PUBLIC isolate)
runsdk_expose_headers(runsdk_zygote PUBLIC base)
target_link_libraries(runsdk_zygote PRIVATE imported::SECCOMP Threads::Threads)

add_library(runsdk_engine STATIC engine.cc locale.cc memory_guard.cc natives.cc platform.cc)
target_link_libraries(runsdk_engine PUBLIC runsdk_zygote imported::V8 ICU::i18n ICU::uc)
# V8 is built without type information, so classes that derive from its own must be too.
target_compile_options(runsdk_engine PUBLIC $<$<COMPILE_LANGUAGE:CXX>:-fno-rtti>)

add_executable(runsdk-snapshot snapshot_main.cc)
target_link_libraries(runsdk-snapshot PRIVATE runsdk_engine)
set_target_properties(runsdk-snapshot PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_custom_command(
  OUTPUT ${packages}
  COMMAND ${NPM} ci --ignore-scripts --include=dev --no-audit --no-fund --loglevel=error
  DEPENDS ${PROJECT_SOURCE_DIR}/package-lock.json
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  COMMENT "Installing npm packages"
  VERBATIM)

file(GLOB_RECURSE guest_sources CONFIGURE_DEPENDS ${guest}/*.ts)
add_custom_command(
  OUTPUT ${bundle}
  COMMAND ${ESBUILD} ${guest}/main.ts --bundle --format=iife --global-name=guest --target=esnext
          --minify-whitespace --minify-syntax --log-level=warning "--banner:js='use strict'"
          "--footer:js=return guest" --outfile=${bundle} --metafile=${CMAKE_CURRENT_BINARY_DIR}/guest.meta.json
  DEPENDS ${guest_sources} ${packages}
  COMMENT "Bundling the guest"
  VERBATIM)

add_custom_command(
  OUTPUT ${snapshot}
  COMMAND runsdk-snapshot ${bundle} ${snapshot}
  DEPENDS runsdk-snapshot ${bundle}
  COMMENT "Taking a snapshot of the guest"
  VERBATIM)

add_executable(runsdk-worker worker_main.cc snapshot.S)
target_link_libraries(runsdk-worker PRIVATE runsdk_engine)
set_source_files_properties(snapshot.S PROPERTIES OBJECT_DEPENDS ${snapshot}
                                                  COMPILE_DEFINITIONS RUNSDK_SNAPSHOT_PATH="${snapshot}")
set_target_properties(runsdk-worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${RUNSDK_WORKER_DIRECTORY})
