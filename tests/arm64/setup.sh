#!/bin/sh
# Fetches what the arm64 build and its virtual machine need into build/arm64. Of Debian's suites, only
# forky has a V8 that is new enough.
set -eu
cd "$(dirname "$0")/../.."

scripts/unpack-debian.sh forky arm64 build/arm64/root \
  libc6-dev libstdc++-16-dev libnode-dev libicu-dev libboost-dev libboost-context-dev nlohmann-json3-dev \
  libseccomp-dev libuv1-dev libssl-dev zlib1g-dev libsqlite3-dev libpq-dev libcurl4-openssl-dev libcli11-dev \
  libtomlplusplus-dev libsimdutf-dev libutf8proc-dev libyaml-dev libgtest-dev librapidcheck-dev libbenchmark-dev \
  busybox-static nodejs python3 tzdata linux-image-arm64 linux-image-arm64-16k

scripts/unpack-debian.sh forky "$(dpkg --print-architecture)" build/arm64/tools \
  qemu-user qemu-system-arm binutils-aarch64-linux-gnu kmod cpio

# These programs may need a newer glibc than the machine has, so each is started by forky's own loader.
tools=$PWD/build/arm64/tools
libraries=$tools/usr/lib/$(uname -m)-linux-gnu
mkdir -p build/arm64/bin
for name in qemu-system-aarch64 aarch64-linux-gnu-ld aarch64-linux-gnu-ar aarch64-linux-gnu-ranlib kmod cpio; do
  printf '#!/bin/sh\nexec "%s" --library-path "%s" "%s" "$@"\n' \
    "$(echo "$libraries"/ld-linux-*)" "$libraries" "$tools/usr/bin/$name" >"build/arm64/bin/$name"
  chmod +x "build/arm64/bin/$name"
done

# BusyBox stands in for the essential packages, on which no package declares that it depends.
programs=build/arm64/root/usr/bin
for name in $("$tools/usr/bin/qemu-aarch64" $programs/busybox --list); do
  [ -e "$programs/$name" ] || [ -L "$programs/$name" ] || ln -s busybox "$programs/$name"
done
