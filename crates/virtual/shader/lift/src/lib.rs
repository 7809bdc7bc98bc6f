//! What the lifters of both instruction sets share: operands, and the operations that the M1 and
//! Apple9 have in common, written once in the lane IR.

#![forbid(unsafe_code)]

mod float;
mod formats;
mod group;
mod integer;
mod operands;
mod samples;

use russet_lanes::Builder;

pub use float::{ALONG_X, ALONG_Y};
pub use formats::{RG11B10, RGB10A2, pack_small_floats};
pub use group::{Reduction, Shuffle, window_width};
pub use integer::{BitField, Long};
pub use operands::{components, element, half_of, word_of};
pub use samples::{CENTRE_POSITION, POSITION_BITS};

/// A shader core whose program is being built. A lifter wraps one and dereferences to it.
#[derive(Default)]
pub struct Core {
    pub b: Builder,
    /// In a preamble, writing an export sets the uniform of the same number.
    pub exports_are_uniforms: bool,
}
