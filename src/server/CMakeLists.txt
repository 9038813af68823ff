set(web ${CMAKE_CURRENT_SOURCE_DIR}/web)
set(bundles inbox.js shell.js frame.js cron.js page_review.js inbox.css)
set(plain inbox.html shell.html retry.js openapi.json server.js index.html)
set(folders ${CMAKE_CURRENT_BINARY_DIR} ${web} ${CMAKE_CURRENT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/apps/starter)

file(GLOB_RECURSE asset_sources CONFIGURE_DEPENDS *.ts *.css *.html *.json *.js)
list(TRANSFORM bundles PREPEND ${CMAKE_CURRENT_BINARY_DIR}/ OUTPUT_VARIABLE bundle_paths)
add_custom_command(
  OUTPUT ${bundle_paths}
  COMMAND ${ESBUILD} ${web}/inbox.ts ${web}/shell.ts ${web}/frame.ts ${web}/inbox.css --bundle --minify --target=es2022
          --log-level=warning --outdir=.
  COMMAND ${ESBUILD} ${CMAKE_CURRENT_SOURCE_DIR}/apps/cron.ts --bundle --minify --format=iife --global-name=cron
          "--footer:js=return cron.next(input)" --log-level=warning --outfile=cron.js --metafile=cron.meta.json
  COMMAND ${ESBUILD} ${CMAKE_CURRENT_SOURCE_DIR}/apps/page_review.ts --bundle --minify --format=iife --global-name=pages
          "--footer:js=return pages.review(input)" --log-level=warning --outfile=page_review.js --metafile=page_review.meta.json
  DEPENDS ${asset_sources} ${PROJECT_SOURCE_DIR}/tools/package-lock.json
  COMMENT "Bundling the inbox"
  VERBATIM)

file(GLOB_RECURSE server_sources CONFIGURE_DEPENDS *.cc)
runsdk_unite(server_sources server)
add_library(runsdk_server STATIC ${server_sources} web/embedded.S)
runsdk_expose_headers(runsdk_server PUBLIC server)
runsdk_expose_base(runsdk_server)
runsdk_expose_headers(runsdk_server PRIVATE capabilities)
runsdk_expose_headers(runsdk_server PRIVATE agent)
target_link_libraries(runsdk_server PUBLIC runsdk runsdk_listener)
target_compile_definitions(runsdk_server PRIVATE RUNSDK_VERSION="${PROJECT_VERSION}")
runsdk_optimize_lightly(runsdk_server)
# That is where the npm packages are installed.
add_dependencies(runsdk_server runsdk-worker)

string(JOIN "," asset_list ${bundles} ${plain})
list(TRANSFORM folders PREPEND -Wa,-I)
set_source_files_properties(web/embedded.S PROPERTIES OBJECT_DEPENDS "${bundle_paths};${asset_sources}"
                                                  COMPILE_DEFINITIONS "RUNSDK_ASSETS=${asset_list}" COMPILE_OPTIONS "${folders}")
