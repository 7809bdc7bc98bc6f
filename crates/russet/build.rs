//! Embeds the shared libraries in a release build, since `cargo install` ships only the binary.
//! Other profiles use the libraries beside the binary, and skip this second build.

use std::error::Error;
use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const ON_LINUX: &[&str] = &["russet-preload", "russet-simulated-apple", "russet-vulkan"];
const ON_MACOS: &[&str] = &["russet-simulated-apple"];

fn main() -> Result<(), Box<dyn Error>> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    // `PROFILE` does not tell release from the profiles that inherit from it; the folder does.
    let is_release = out
        .ancestors()
        .nth(3)
        .is_some_and(|profile| profile.ends_with("release"));
    println!("cargo::rerun-if-changed=build.rs");
    let libraries = if is_release {
        build_libraries(&out)?
    } else {
        Vec::new()
    };

    let mut hasher = DefaultHasher::new();
    let mut entries = String::new();
    for path in &libraries {
        hasher.write(&fs::read(path)?);
        entries += &format!(
            "({:?}, include_bytes!({path:?})),",
            path.file_name().unwrap_or_default()
        );
    }
    let hash = hasher.finish();
    let source = format!(
        "const EMBEDDED: &[(&str, &[u8])] = &[{entries}];\nconst EMBEDDED_HASH: &str = \"{hash:016x}\";\n"
    );
    Ok(fs::write(out.join("embedded.rs"), source)?)
}

fn build_libraries(out: &Path) -> Result<Vec<PathBuf>, Box<dyn Error>> {
    for input in [
        "../driver",
        "../hardware",
        "../rdma/simulated-apple",
        "../rdma/verbs",
        "../virtual",
        "../../Cargo.lock",
        "../../Cargo.toml",
    ] {
        println!("cargo::rerun-if-changed={input}");
    }
    let (target, folder) = (env::var("TARGET")?, out.join("libraries"));
    let (packages, extension) = match env::var("CARGO_CFG_TARGET_OS")?.as_str() {
        "macos" => (ON_MACOS, "dylib"),
        _ => (ON_LINUX, "so"),
    };
    // Hardware words are packed by many small functions of other crates, which only link-time
    // optimisation inlines. Cargo does none for a library that is also built as an rlib.
    for package in packages {
        // The driver's time is spread over many short calls; the others' is in a few loops.
        let (lto, units) = match *package {
            "russet-vulkan" => ("fat", "1"),
            _ => ("thin", "16"),
        };
        let status = Command::new(env::var("CARGO")?)
            .args(["rustc", "--release", "--lib", "--crate-type", "cdylib"])
            .args(["--package", package, "--target", &target, "--target-dir"])
            .arg(&folder)
            .env("CARGO_PROFILE_RELEASE_LTO", lto)
            .env("CARGO_PROFILE_RELEASE_CODEGEN_UNITS", units)
            .env_remove("RUSTC_WORKSPACE_WRAPPER")
            .status()?;
        if !status.success() {
            return Err(format!("building the embedded library {package} failed").into());
        }
    }
    let file = |package: &str| format!("lib{}.{extension}", package.replace('-', "_"));
    Ok(packages
        .iter()
        .map(|package| folder.join(&target).join("release").join(file(package)))
        .collect())
}
