// SPDX-License-Identifier: GPL-2.0 OR MIT
//! The kernel's `zerocopy`, with the macros that Cargo's `derive` feature puts beside its traits.
#![no_std]

pub use zerocopy::*;
pub use zerocopy_derive::*;
