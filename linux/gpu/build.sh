#!/bin/sh
# Builds OUT/russet_gpu.ko for one of Debian's kernels. See docs/linux-module.md.
set -eu
[ $# -ge 4 ] || { echo "usage: $0 SYSTEM RELEASE CACHE OUT [MAKE-ARGUMENT...]" >&2; exit 2; }
here=$(dirname "$(realpath "$0")")
release=$2
headers=$(realpath -m "$1/usr/src/linux-headers-$release")
tree=$(realpath -m "$3/kernel-rust-$release")
out=$(realpath -m "$4")
mkdir -p "$3" "$out"
shift 4

[ -e "$headers/.config" ] || { echo "$headers does not hold a kernel's headers" >&2; exit 1; }
# Rust's symbols are named for the compiler, so no other will link.
wanted=$(sed -n 's/^CONFIG_RUSTC_VERSION_TEXT="\(.*\)"/\1/p' "$headers/.config")
if [ "$wanted" != "$(rustc --version)" ]; then
    echo "Linux $release needs ${wanted:-CONFIG_RUST}, but this is $(rustc --version)" >&2
    exit 1
fi
if [ ! -d "$tree" ]; then
    echo "Preparing Linux $release for Rust modules; this takes a minute or two, once." >&2
    sh "$here/prepare-kernel.sh" "$headers" "$tree" "${release%%-*}"
fi
make -s -j"$(nproc)" -C "$tree" M="$here" MO="$out" CONFIG_DEBUG_INFO_BTF_MODULES= "$@" modules
