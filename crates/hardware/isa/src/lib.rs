//! Instruction tables of Apple GPUs, with decoder, encoder and assembly text.
//!
//! Each instruction set is one table (see [`table`] for its notation). Everything else is derived
//! from it, so the four directions cannot drift apart.
#![forbid(unsafe_code)]

pub mod apple9;
mod bits;
mod error;
pub mod g13;
mod instruction;
mod names;
mod operand;
pub mod table;
pub mod text;

pub use error::{DecodeError, EncodeError};
pub use instruction::{Arch, Decoded, Encoded, Evidence, FormName, Instruction, MAX_LENGTH_BYTES};
pub use names::{Named, Style};
pub use operand::{File, Flags, Operand, Size};
