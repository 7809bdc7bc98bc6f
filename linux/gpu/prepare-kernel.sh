#!/bin/sh
# Makes a kernel tree that can build Rust modules: Debian's headers, plus the metadata of the
# kernel's crates, which Debian does not ship. Only rust/ is unpacked, and no machine code is made.
set -eu
headers=$1 tree=$2 version=$3
archive=/usr/src/linux-source-${version%%.*}.$(echo "$version" | cut -d. -f2).tar.xz
common=/usr/src/linux-headers-$version-common
kbuild=/usr/lib/linux-kbuild-$version
for needed in "$archive" "$common" "$kbuild"; do
    [ -e "$needed" ] || { echo "$needed is missing" >&2; exit 1; }
done

work=$(mktemp -d "$tree.XXXXXX")
trap 'rm -rf "$work"' EXIT
cd "$work"
xz --decompress --threads=0 --stdout "$archive" |
    tar -x --no-same-owner --strip-components=1 --wildcards --no-wildcards-match-slash \
        '*/Makefile' '*/rust' '*/drivers/base/base.h' '*/scripts/*rust*'
if ! cmp -s Makefile "$common/Makefile"; then
    echo "$archive is not the source of Linux $version; install the headers' version of it" >&2
    exit 1
fi

architecture=$(sed -n 's/^override ARCH = //p' "$headers/.kernelvariables")
mkdir arch
cp -R "$common/include" .
cp -R "$common/arch/$architecture" arch/
cp -R "$headers/include" "$headers/arch" "$headers/.config" "$headers/.kernelvariables" "$headers/Module.symvers" .
cp -RL "$kbuild/scripts" .
ln -s "$kbuild/tools" tools
if [ "$architecture" = x86 ]; then
    rustc --edition 2021 -o scripts/generate_rust_target scripts/generate_rust_target.rs
    scripts/generate_rust_target < include/config/auto.conf > scripts/target.json
fi

# The libraries of the macros take longer to optimise than they ever run.
sed -i 's/--crate-type rlib -O/--crate-type rlib/' rust/Makefile
# The configuration is taken as it is, and the steps that would read object files are left out.
make -s run-command need-config=1 may-sync-config= need-compiler=1 \
    KRUSTFLAGS='-Zno-codegen -Awarnings' BINDGEN='bindgen --formatter none' OBJCOPY=true cmd_objtool= \
    KBUILD_RUN_COMMAND="\$(MAKE) -j$(nproc) \$(build)=rust rust/kernel.o"
rm -rf rust/host
chmod 755 .
# Another build may have finished first.
mv -T "$work" "$tree" 2> /dev/null || [ -d "$tree" ]
