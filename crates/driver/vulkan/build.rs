//! Fingerprints the sources that decide what a pipeline compiles to, so that a pipeline cache from
//! any other build is ignored.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::{fs, io};

const SOURCES: [&str; 8] = [
    "../../hardware/isa/src",
    "../../hardware/layout/src",
    "../../hardware/streams/src",
    "../compiler/codegen/src",
    "../compiler/ir/src",
    "../compiler/pipeline/src",
    "../compiler/spirv/src",
    "src/pipeline",
];

fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    for folder in SOURCES {
        println!("cargo::rerun-if-changed={folder}");
        hash_tree(Path::new(folder), &mut hasher)?;
    }
    let build = hasher.finish();
    println!("cargo::rustc-env=RUSSET_COMPILER_BUILD={build:016x}");
    Ok(())
}

fn hash_tree(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if path.is_file() {
        (path, fs::read(path)?).hash(hasher);
        return Ok(());
    }
    let children = fs::read_dir(path)?.map(|child| Ok(child?.path()));
    let mut children = children.collect::<io::Result<Vec<_>>>()?;
    children.sort();
    children
        .iter()
        .try_for_each(|child| hash_tree(child, hasher))
}
