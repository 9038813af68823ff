#!/bin/sh
# build-kernel.sh JOBS builds a small kernel with pages of 64 KiB from Debian's source, since Debian has
# no such kernel.
set -eu
cd "$(dirname "$0")/../.."

work=$PWD/build/arm64/kernel-work
tests/arm64/get-programs.sh "$work" "linux-source bison flex bc" bison flex m4 bc
mkdir "$work/source"
tar --extract --file "$work"/usr/src/linux-source-*.tar.xz --directory "$work/source" --strip-components 1

export PATH="$work/starters:$PATH" M4="$work/starters/m4" BISON_PKGDATADIR="$work/usr/share/bison"
# They would hand the variables of the project's Makefile to the kernel's.
unset MAKEFLAGS MAKELEVEL
make --silent --directory "$work/source" --jobs "$1" ARCH=arm64 CC=clang-22 \
  HOSTCC="$(uname -m)-conda-linux-gnu-cc" CROSS_COMPILE="$PWD/build/arm64/tools/starters/aarch64-linux-gnu-" \
  KCONFIG_ALLCONFIG="$PWD/tests/arm64/kernel.config" allnoconfig Image

mkdir -p build/arm64/kernel-64k
cp "$work/source/arch/arm64/boot/Image" build/arm64/kernel-64k/vmlinuz
rm -rf "$work"
