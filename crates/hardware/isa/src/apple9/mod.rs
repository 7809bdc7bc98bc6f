//! Apple9 (M4 and A18 Pro).
//!
//! The `.table` files beside this one hold every bit position. [`Op`] documents each operation's
//! operands and fields.

mod field;
mod op;
mod sample_mode;
mod values;

use std::sync::LazyLock;

use crate::table::Table;
use crate::{Arch, Style};
pub use field::Field;
pub use op::Op;
pub use sample_mode::{Level, SampleMode, Shape};
pub use values::*;

/// 32-bit registers of a lane.
pub const REGISTER_WORDS: u32 = 96;
/// 32-bit uniforms that a launch provides.
pub const UNIFORM_WORDS: u32 = 256;
/// 32-bit exports of a lane.
pub const EXPORT_WORDS: u32 = 128;
/// Completion slots, numbered from one.
pub const SLOTS: u32 = 6;
/// The predicate that always reads true. Those below it can be written.
pub const PREDICATE_TRUE: u32 = 6;
/// The predicate that always reads false.
pub const PREDICATE_FALSE: u32 = 7;

/// The Apple9 instruction set.
#[derive(Clone, Copy, Debug)]
pub struct Apple9;

pub type Instruction = crate::Instruction<Apple9>;
pub type Decoded = crate::Decoded<Apple9>;

impl Arch for Apple9 {
    type Op = Op;
    type Field = Field;

    fn table() -> &'static Table {
        static TABLE: LazyLock<Table> = LazyLock::new(|| {
            Table::build::<Apple9>(&[
                include_str!("operands.table"),
                include_str!("arithmetic.table"),
                include_str!("units.table"),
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
