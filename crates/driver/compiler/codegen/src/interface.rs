//! What a caller gives the code generator, and what it gets back.

use serde::{Deserialize, Serialize};

/// The contract between a shader and its launch program, and the freedom that the compiler has.
#[derive(Clone, Debug)]
pub struct Options {
    /// The first uniform word that a preamble may fill. With `None` there is no preamble.
    pub first_free_uniform: Option<u16>,
    /// The 64-bit uniform, by its first word, that points to the texture table.
    pub texture_table_word: u16,
    /// The 64-bit uniform, by its first word, that points to the sampler table.
    pub sampler_table_word: u16,
    /// The 64-bit uniform, by its first word, that names the workgroup's shared memory.
    pub shared_root_word: u16,
    /// How many registers a lane may use, from 16 to 96.
    pub register_budget: u8,
    /// Whether to prove the register allocation right with the checker.
    pub check: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            first_free_uniform: Some(12),
            texture_table_word: 0,
            sampler_table_word: 2,
            shared_root_word: 8,
            register_budget: 96,
            check: cfg!(debug_assertions),
        }
    }
}

/// A compiled shader, and what its launch program must provide.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Binary {
    /// Position-independent code: the main program from byte 0, then any preamble.
    pub code: Vec<u8>,
    /// Where in `code` the launch program jumps after it has filled the root uniforms. The
    /// preamble's stop starts the main program.
    pub preamble_offset: Option<u32>,
    /// Registers that the main program uses.
    pub registers: u32,
    /// The size of each lane's private frame, a multiple of 16.
    pub frame_bytes: u32,
    pub export_words: u32,
    /// The end of the uniform words that the code reads or writes.
    pub uniform_words: u32,
    pub statistics: Statistics,
}

/// Static counts for the main program, unless named otherwise.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Statistics {
    pub instructions: u32,
    pub bytes: u32,
    /// Moves between registers.
    pub copies: u32,
    /// Waits that no other instruction could carry.
    pub waits: u32,
    pub spills: u32,
    pub fills: u32,
    pub loops: u32,
    pub preamble_instructions: u32,
}

/// Why a shader has no code.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("Apple9 code cannot express {0}")]
    Unsupported(String),
    #[error("the shader needs {needed} {what}, and the limit is {limit}")]
    Limit {
        what: &'static str,
        needed: u32,
        limit: u32,
    },
    #[error("internal compiler error in {pass}: {cause}")]
    Internal { pass: &'static str, cause: String },
}
