//! Tests of the SPIR-V reader, on modules that glslang and spirv-opt made from `shaders/`.

mod execution;
mod malformed;
mod translation;

use std::path::Path;

use russet_ir::Shader;
use russet_spirv::{Error, Options};

fn module(name: &str) -> Vec<u32> {
    let path =
        Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/spirv/shaders/{name}.spv"));
    russet_spirv::words_from_bytes(&std::fs::read(path).unwrap()).unwrap()
}

/// Reads a module's first entry point.
fn read(words: &[u32], specialization: &[(u32, u64)]) -> Result<Shader, Error> {
    let stage = russet_spirv::entry_points(words)?
        .first()
        .map_or(russet_ir::Stage::Compute, |entry| entry.stage);
    russet_spirv::read(
        words,
        &Options {
            stage,
            entry_point: "main",
            specialization,
        },
    )
}

fn optimized(mut shader: Shader) -> Shader {
    russet_ir::optimize(&mut shader);
    shader
}
