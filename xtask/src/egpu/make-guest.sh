#!/bin/sh
# Builds the guest module from the sources that the command carries, and packs it with busybox and the NVMe driver.
russet=$1 system=$2 release=$3 job=$4
shift 4
"$russet" egpu module "$job/module"
make -s -C "/usr/src/linux-headers-${release%-*}-common" KBUILD_OUTPUT="$system/usr/src/linux-headers-$release" \
    M="$job/module" KCFLAGS=-Werror CONFIG_DEBUG_INFO_BTF_MODULES= "$@" modules

mkdir -p "$job/files/bin" "$job/files/modules"
cd "$job/files" || exit
cp "$system/usr/bin/busybox" bin/
cp "$job/module/russet_dma.ko" .
install "$job/init" init
add() {
    path=$(find "$system/usr/lib/modules/$release" -name "$(echo "$1" | sed 's/[-_]/[-_]/g').ko.xz")
    for needed in $(/usr/sbin/modinfo -F depends "$path" | tr , ' '); do (add "$needed"); done
    [ -e "modules/$1" ] || { xz --decompress --stdout "$path" > "modules/$1" && echo "$1" >> order; }
}
add nvme
find . | cpio --quiet --create --format=newc > "$job/initramfs"
cp -L "$system/usr/lib/modules/$release/vmlinuz" "$job/kernel"
