//! Lints and links the macOS code without Apple's SDK.
//!
//! Empty text stubs stand in for the system's libraries, so a missing symbol goes unnoticed: the
//! result shows that the code builds, and is not a release.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::{conda, shell};

const TARGET: &str = "aarch64-apple-darwin";
/// A version for which conda-forge has the target's library.
const RUST: &str = "1.96.0";
const PACKAGES: [&str; 8] = [
    "russet",
    "russet-egpu",
    "russet-verbs",
    "russet-reduce",
    "russet-simulated-apple",
    "russet-rdma",
    "russet-rdma-tools",
    "russet-python",
];
const LIBRARIES: [&str; 5] = ["System", "c", "m", "objc", "iconv"];
const FRAMEWORKS: [&str; 6] = [
    "CoreFoundation",
    "CoreGraphics",
    "Foundation",
    "IOKit",
    "IOSurface",
    "Metal",
];
/// The magic number of a 64-bit Mach-O file, and the processor type of arm64.
const ARM64_MACH_O: [u8; 8] = [0xcf, 0xfa, 0xed, 0xfe, 0x0c, 0, 0, 0x01];

fn write_stubs(sdk: &Path) -> Result<()> {
    let libraries = LIBRARIES.map(|name| (format!("usr/lib/lib{name}"), ".dylib"));
    let frameworks = FRAMEWORKS.map(|name| {
        (
            format!("System/Library/Frameworks/{name}.framework/{name}"),
            "",
        )
    });
    for (path, extension) in libraries.into_iter().chain(frameworks) {
        let stub = sdk.join(format!("{path}.tbd"));
        fs::create_dir_all(stub.parent().unwrap_or(sdk))?;
        let exports = "exports:\n  - targets: [ arm64-macos ]\n    symbols: [ dyld_stub_binder ]";
        fs::write(
            stub,
            format!(
                "--- !tapi-tbd\ntbd-version: 4\ntargets: [ arm64-macos ]\ninstall-name: '/{path}{extension}'\n{exports}\n...\n"
            ),
        )?;
    }
    Ok(())
}

pub fn run() -> Result<()> {
    let toolchain = conda::rust(RUST, TARGET)?;
    let folder = shell::target_folder().join("macos");
    write_stubs(&folder.join("sdk"))?;
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    let path = std::env::join_paths(
        [toolchain.join("bin")]
            .into_iter()
            .chain(std::env::split_paths(&inherited)),
    )?;
    let cargo = |subcommand: &str| {
        let mut cargo = Command::new(toolchain.join("bin/cargo"));
        cargo
            .current_dir(shell::workspace())
            .env("PATH", &path)
            .env_remove("CARGO")
            .env("CARGO_INCREMENTAL", "0");
        cargo
            .env("SDKROOT", folder.join("sdk"))
            .env("CARGO_TARGET_AARCH64_APPLE_DARWIN_LINKER", "rust-lld");
        cargo.env(
            "CARGO_TARGET_AARCH64_APPLE_DARWIN_RUSTFLAGS",
            "-Clink-arg=-undefined -Clink-arg=dynamic_lookup",
        );
        cargo
            .env("CARGO_PROFILE_DEV_OPT_LEVEL", "0")
            .env("CARGO_PROFILE_DEV_DEBUG", "false");
        cargo
            .args([subcommand, "--target", TARGET, "--target-dir"])
            .arg(&folder);
        cargo.args(PACKAGES.iter().flat_map(|package| ["--package", package]));
        cargo
    };
    shell::run(cargo("clippy").args(["--", "-D", "warnings"]))?;
    shell::run(&mut cargo("build"))?;
    for file in [
        "russet",
        "russet-rdma",
        "librusset_native.dylib",
        "librusset_simulated_apple.dylib",
    ] {
        ensure!(
            fs::read(folder.join(TARGET).join("debug").join(file))?.starts_with(&ARM64_MACH_O),
            "{file} is not an arm64 Mach-O file"
        );
    }
    Ok(())
}
