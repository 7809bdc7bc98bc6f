//! G13 (M1).
//!
//! The `.table` files beside this one hold every bit position. [`Op`] documents each operation's
//! operands and fields. Forms marked `driver` are those that Mesa's conformant compiler emits; those
//! marked `documented` are only in its disassembler or in Dougall Johnson's notes.

mod field;
mod op;

use std::sync::LazyLock;

use crate::table::Table;
use crate::{Arch, Style};
pub use field::*;
pub use op::Op;

/// 16-bit registers of a lane.
pub const REGISTER_HALVES: u32 = 256;
/// Sampler indices from this one on name the command's sampler heap, not the sampler registers.
pub const FIRST_HEAP_SAMPLER: u32 = 28;

/// The G13 instruction set.
#[derive(Clone, Copy, Debug)]
pub struct G13;

pub type Instruction = crate::Instruction<G13>;
pub type Decoded = crate::Decoded<G13>;

impl Arch for G13 {
    type Op = Op;
    type Field = Field;

    fn table() -> &'static Table {
        static TABLE: LazyLock<Table> = LazyLock::new(|| {
            Table::build::<G13>(&[
                include_str!("operands.table"),
                include_str!("arithmetic.table"),
                include_str!("control.table"),
                include_str!("memory.table"),
                include_str!("graphics.table"),
            ])
        });
        &TABLE
    }

    fn style(field: Field) -> Style {
        field.style()
    }
}
