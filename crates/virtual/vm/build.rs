//! Embeds the sources of the Linux module, so that an installed binary can build it.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

const FOLDERS: [&str; 5] = [
    "linux/gpu",
    "crates/driver/ioctl/src",
    "crates/driver/kernel/src",
    "crates/hardware/firmware-abi/src",
    "crates/hardware/uapi/src",
];

fn main() -> io::Result<()> {
    let workspace = Path::new("../../..").canonicalize()?;
    let mut files = Vec::new();
    for folder in FOLDERS {
        println!("cargo::rerun-if-changed=../../../{folder}");
        list(&workspace.join(folder), &mut files)?;
    }
    files.sort();
    let entries = files.iter().map(|path| {
        let name = path.strip_prefix(&workspace).unwrap_or(path);
        format!("({name:?}, include_bytes!({path:?})),\n")
    });
    let out = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
    fs::write(
        out.join("sources.rs"),
        format!("&[{}]", entries.collect::<String>()),
    )
}

fn list(folder: &Path, files: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in folder.read_dir()? {
        match entry?.path() {
            path if path.is_dir() => list(&path, files)?,
            path => files.push(path),
        }
    }
    Ok(())
}
