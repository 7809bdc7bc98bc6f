//! The driver's own shaders, built in its IR. Each takes its arguments as push constants.

mod draw;
mod mover;

pub(crate) use draw::{ClearArguments, DrawKey, Fragment, SOURCE_SET, TransferArguments};
pub(crate) use mover::{MoveArguments, MoveKey, Order, Placement, Source};

use russet_ir::{Builder, Value};

/// The argument word at this offset.
fn argument(b: &Builder, offset_bytes: usize) -> Value {
    b.push_constants(offset_bytes as u32, 1)[0]
}
