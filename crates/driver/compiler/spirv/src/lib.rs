//! Reads one entry point of a SPIR-V 1.0 to 1.6 module straight into the compiler's IR.
//!
//! Calls are inlined and composites become lists of words. The result is in relaxed form, with
//! API-level intrinsics; its [`russet_ir::Info`] holds what the module declares.
//!
//! The module is not trusted: whatever its words, reading ends soon, in a valid shader or an
//! [`Error`]. [`limits`] lists the sizes that are accepted.
#![forbid(unsafe_code)]

mod error;
pub mod limits;
mod module;
mod reader;
mod types;

pub use error::{Error, Problem};
pub use module::words_from_bytes;
use russet_ir::{Form, Shader, Stage};

/// Which shader of a module to read.
#[derive(Clone, Copy, Debug)]
pub struct Options<'a> {
    pub stage: Stage,
    pub entry_point: &'a str,
    /// Specialisation constants: the ID, and the value's bits.
    pub specialization: &'a [(u32, u64)],
}

/// A shader that a module offers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EntryPoint {
    pub stage: Stage,
    pub name: String,
}

/// Lists a module's vertex, fragment and compute shaders.
pub fn entry_points(words: &[u32]) -> Result<Vec<EntryPoint>, Error> {
    Ok(module::Module::parse(words)?
        .entries
        .into_iter()
        .map(|entry| entry.point)
        .collect())
}

/// Translates one entry point.
pub fn read(words: &[u32], options: &Options) -> Result<Shader, Error> {
    let module = module::Module::parse(words)?;
    let wanted = EntryPoint {
        stage: options.stage,
        name: options.entry_point.to_owned(),
    };
    let Some(entry) = module.entries.iter().find(|entry| entry.point == wanted) else {
        return Err(Problem::NoEntryPoint(wanted).into());
    };
    let mut shader = Shader::new(options.stage);
    reader::translate(&shader.builder(), &module, entry, options.specialization)?;
    // The reader checks sizes as it goes, and leaves Booleans in the place of numbers to this.
    match russet_ir::validate(&shader, Form::Relaxed) {
        Ok(()) => Ok(shader),
        Err(_) => {
            error::malformed("an operand has the wrong type, or is used before its definition")
        }
    }
}
