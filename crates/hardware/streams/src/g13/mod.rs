//! The control words of G13 (M1): compute and vertex streams, and shader bindings.
//!
//! Evidence for every word: Mesa's conformant Asahi drivers emit it (`src/asahi/genxml/cmdbuf.xml`).
//! Invariant: decoding and re-encoding keep every bit, also those that nobody understands.

pub mod cdm;
pub mod usc;
pub mod vdm;

/// Joins the halves of a 40-bit address, which streams split over two words.
pub const fn join_address(high: u8, low: u32) -> u64 {
    (high as u64) << 32 | low as u64
}
