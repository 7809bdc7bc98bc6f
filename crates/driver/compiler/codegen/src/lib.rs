//! Turns the compiler's IR into Apple9 (M4, A18 Pro) machine code.
#![forbid(unsafe_code)]

mod interface;

pub use interface::{Binary, Error, Options, Statistics};

/// Optimises a shader that holds only machine-level intrinsics, and generates its code.
pub fn compile(shader: russet_ir::Shader, _options: &Options) -> Result<Binary, Error> {
    Err(Error::Unsupported(format!(
        "a {:?} shader",
        shader.info.stage
    )))
}
