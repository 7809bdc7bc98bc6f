#!/bin/sh
# Packs busybox, an init script and modules. Each module is a name or a file, and comes after those that it needs.
init=$1 system=$2 release=$3 job=$4
shift 4
cd "$(mktemp -d)" || exit
mkdir bin modules
cp "$system/usr/bin/busybox" bin/
printf '%s' "$init" > init
chmod +x init
find "$system/usr/lib/modules/$release" -name '*.ko.xz' > /tmp/all
add() {
    case $1 in
    /*) path=$1 ;;
    # One that is not there is built in.
    *) path=$(grep -m1 "/$(echo "$1" | sed 's/[-_]/[-_]/g')\.ko\.xz$" /tmp/all) || return 0 ;;
    esac
    file=modules/$(basename "$path" .xz)
    [ ! -e "$file" ] || return 0
    xz --decompress --stdout --force "$path" > "$file"
    for needed in $(/usr/sbin/modinfo -F depends "$file" | tr , ' '); do (add "$needed"); done
    echo "/$file" >> order
}
for module; do add "$module"; done
find . | cpio --quiet --create --format=newc > "$job/initramfs"
cp -L "$system/usr/lib/modules/$release/vmlinuz" "$job/kernel"
