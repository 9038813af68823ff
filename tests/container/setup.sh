#!/bin/sh
# Installs Podman and runc, and makes stand-ins for the two images that the Dockerfile starts from, so
# that the tests need no registry of images.
set -eu
cd "$(dirname "$0")/../.."

if [ "$(id -u)" != 0 ] || ! command -v apt-get >/dev/null; then
  echo "The tests of the containers need root, on Debian." >&2
  exit 1
fi
micromamba=$(command -v micromamba) || {
  echo "The tests of the containers need micromamba on the PATH." >&2
  exit 1
}
if ! dpkg --status podman runc mmdebstrap >/dev/null 2>&1; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends podman runc mmdebstrap >/dev/null
fi

mkdir -p build/container
cd build/container
if [ ! -e base.tar ]; then
  # The stand-in trusts the certificate authorities that were added to this machine.
  authorities=/usr/local/share/ca-certificates
  mmdebstrap --quiet --variant=minbase --format=tar \
    --customize-hook="mkdir -p \"\$1$authorities\"" --customize-hook="sync-in $authorities $authorities" \
    bookworm base.part "${DEBIAN_MIRROR:-$(../../scripts/debian-mirror.sh)}"
  mv base.part base.tar
fi
tar --create --file micromamba.tar --dereference --transform 's,^,bin/,' --directory "$(dirname "$micromamba")" micromamba
