#!/bin/sh
# boot.sh KIB SHARED COMMAND... runs a command in a virtual arm64 machine whose pages have KIB KiB, and
# exits with its status. The machine has no network. It sees the project and the folder SHARED at their
# own paths, and can write only to SHARED.
set -eu
cd "$(dirname "$0")/../.."

case $1 in
4) kernel=$(echo build/arm64/root/usr/lib/modules/*-arm64) ;;
16) kernel=$(echo build/arm64/root/usr/lib/modules/*-arm64-16k) ;;
64) kernel=build/arm64/kernel-64k ;;
*) echo "There is no kernel with pages of $1 KiB." >&2 && exit 2 ;;
esac
shared=$(realpath "$2")
shift 2

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
first=$scratch/first-root
mkdir "$first"
cp build/arm64/root/usr/bin/busybox "$first"
cp tests/arm64/init.sh "$first/init"
if [ -d "$kernel/kernel" ]; then
  for module in netfs 9pnet 9pnet_virtio 9p; do
    find "$kernel/kernel" -name "$module.ko.xz" -exec cat {} + >>"$first/$module.ko.xz"
    echo "$module.ko.xz" >>"$first/modules"
  done
fi
printf '%s\n' "$PWD" "$shared" >"$first/folders"
printf '%s\0' "$@" >"$first/command"
(cd "$first" && find . | "$OLDPWD/build/arm64/tools/starters/cpio" --quiet --create --format newc) >"$scratch/initrd"

# The machine's clock counts instructions, one for each nanosecond. So a limit on time means the same
# however slow the emulation is. The CPU is that of Graviton2, which has all three sizes of page.
share=local,security_model=none,multidevs=remap
rm -f "$shared/status"
build/arm64/tools/starters/qemu-system-aarch64 -machine virt -cpu neoverse-n1 -m 3G -icount shift=0 \
  -nodefaults -display none -serial stdio -no-reboot -device virtio-rng-pci \
  -virtfs "$share,mount_tag=usr,readonly=on,path=build/arm64/root/usr" \
  -virtfs "$share,mount_tag=project,readonly=on,path=." \
  -virtfs "$share,mount_tag=shared,path=$shared" \
  -kernel "$kernel/vmlinuz" -initrd "$scratch/initrd" \
  -append "console=ttyAMA0 quiet panic=-1 rdinit=/busybox -- sh /init" </dev/null
exit "$(cat "$shared/status" || echo 1)"
