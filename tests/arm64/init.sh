#!/bin/sh
# The first process of the machine that boot.sh starts.
set -eu

/busybox mkdir -p /bin /new
/busybox --install -s /bin
export PATH=/bin
if [ -e /modules ]; then xargs -n 1 insmod </modules; fi
{ read -r project && read -r shared; } </folders

# The sandbox leaves its root with pivot_root, which the kernel's first root does not allow.
mount -t tmpfs none /new
cd /new
mkdir -p dev etc proc sys tmp usr ".$project" ".$shared"
chmod 1777 tmp
ln -s usr/bin usr/lib usr/sbin .
cp /command .
mount -t devtmpfs none dev
mount -t proc none proc
mount -t sysfs none sys
mount -t 9p -o ro,cache=loose,msize=512000 usr usr
mount -t 9p -o ro,cache=loose,msize=512000 project ".$project"
# SQLite maps a file of its store.
mount -t 9p -o cache=mmap shared ".$shared"
ip link set lo up
stty -onlcr

cat >run <<'SCRIPT'
cd "$1" && shared=$2 && shift 2 && "$@"
echo $? >"$shared/status"
poweroff -f
SCRIPT
exec switch_root . /bin/xargs -0 -a /command sh /run "$project" "$shared"
