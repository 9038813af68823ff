# Builds for arm64 with the environment's Clang, against what setup.sh has unpacked.
cmake_path(SET arm64 NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../../build/arm64)

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_SYSROOT ${arm64}/root)
foreach(language CXX ASM)
  set(CMAKE_${language}_COMPILER_TARGET aarch64-linux-gnu)
endforeach()
set(CMAKE_AR ${arm64}/tools/starters/aarch64-linux-gnu-ar CACHE FILEPATH "The archiver")
set(CMAKE_RANLIB ${arm64}/tools/starters/aarch64-linux-gnu-ranlib CACHE FILEPATH "The indexer of archives")
add_link_options(--ld-path=${arm64}/tools/starters/aarch64-linux-gnu-ld
                 LINKER:-rpath-link,${CMAKE_SYSROOT}/usr/lib/aarch64-linux-gnu)

set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
foreach(kind LIBRARY INCLUDE PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
# Debian has no GNU libiconv, and glibc has the same functions.
set(ICONV_LIBRARY ${CMAKE_SYSROOT}/usr/lib/aarch64-linux-gnu/libc.so CACHE FILEPATH "The library with iconv")

# The steps of the build that run V8.
set(CMAKE_CROSSCOMPILING_EMULATOR ${arm64}/tools/usr/bin/qemu-aarch64 -cpu cortex-a72 -L ${CMAKE_SYSROOT})
