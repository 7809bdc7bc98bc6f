//! Reads the roots and the root table.

use std::mem::offset_of;

use russet_ir::{Access, Builder, Operand, Value, Values, Wide};

use crate::abi::{RootTable, Roots, ZEROS};

fn root(b: &Builder, offset_bytes: usize) -> Wide {
    b.uniform_wide(offset_bytes as u16 / 4)
}

/// The base of the USC heap, which is that of the texture table.
pub(crate) fn heap(b: &Builder) -> Wide {
    root(b, offset_of!(Roots, texture_table))
}

pub(crate) fn root_table(b: &Builder) -> Wide {
    root(b, offset_of!(Roots, table))
}

pub(crate) fn attributes(b: &Builder) -> Wide {
    root(b, offset_of!(Roots, attributes))
}

pub(crate) fn feedback_job(b: &Builder) -> Wide {
    root(b, offset_of!(Roots, feedback_job))
}

/// A word of the draw's or dispatch's parameters.
pub(crate) fn parameter(b: &Builder, word: u8) -> Value {
    constants(
        b,
        root(b, offset_of!(Roots, parameters)),
        4 * u32::from(word),
        1,
    )[0]
}

/// Words that the driver wrote, and that are there whichever way the shader branches.
pub(crate) fn constants(b: &Builder, base: Wide, offset_bytes: impl Operand, count: u8) -> Values {
    b.load_global(Access::words(count).always_valid(), base, offset_bytes)
}

/// Element `index` of the root table's field at `field_offset_bytes`.
pub(crate) fn table_word(b: &Builder, field_offset_bytes: usize, index: u32) -> Value {
    constants(b, root_table(b), field_offset_bytes as u32 + 4 * index, 1)[0]
}

/// `base` where `valid` holds, and elsewhere memory that holds zeros.
pub(crate) fn or_zeros(b: &Builder, valid: Value, base: Wide) -> Wide {
    let zeros = ZEROS.address();
    b.wide(
        b.select(valid, base.low, zeros as u32),
        b.select(valid, base.high, (zeros >> 32) as u32),
    )
}

pub(crate) fn view_index(b: &Builder) -> Value {
    table_word(b, offset_of!(RootTable, view_index), 0)
}
