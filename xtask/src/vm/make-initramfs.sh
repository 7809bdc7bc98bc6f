#!/bin/sh
# Packs busybox, an init script and the modules that mounting a 9p root takes.
release=$1 init=$2 output=$3
cd "$(mktemp -d)" || exit
mkdir bin modules root
cp /usr/bin/busybox bin/
printf '%s' "$init" > init
chmod +x init
/usr/sbin/modprobe --set-version "$release" --show-depends --all virtio_pci 9pnet_virtio 9p |
    awk '$1 == "insmod" && !seen[$2]++ { print ++count + 10, $2 }' |
    while read -r order module; do xz --decompress --stdout "$module" > "modules/$order.ko"; done
find . | cpio --quiet --create --format=newc > "$output.partial"
mv "$output.partial" "$output"
