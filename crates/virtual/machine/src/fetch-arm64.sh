#!/bin/sh
# Unpacks one of Debian's arm64 kernels, its headers and a few programs into a folder, with the sources of the machines' root.
root=$1 release=$2 folder=$3
work=$folder/work
mkdir -p "$work/lists/partial"
cd "$work" || exit
: > status
set -- -qq -o "Dir::Etc=$root/etc/apt" -o "Dir::Etc::trustedparts=$root/etc/apt/trusted.gpg.d" \
    -o "Dir::State::lists=$work/lists" -o "Dir::State::status=$work/status" -o "Dir::Cache=$work" \
    -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)"
apt-get "$@" update
apt-get "$@" download busybox-static dash libc6 libgcc-s1 "linux-binary-$release" "linux-modules-$release" \
    "linux-base-$release" "linux-headers-$release"
for package in *.deb; do
    dpkg-deb --fsys-tarfile "$package" | tar -x --no-same-owner -C "$folder" --exclude='*/drivers/net' --exclude='*/dtb'
done
cd "$folder" || exit
rm -r work
ln -s usr/bin usr/lib .
# The headers name the build tools by a relative path, and the root holds those.
for link in scripts tools; do
    ln -sfn "/usr/lib/linux-kbuild-${release%-arm64*}/$link" "usr/src/linux-headers-$release/$link"
done
