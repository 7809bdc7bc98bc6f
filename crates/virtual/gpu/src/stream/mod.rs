//! What the front ends of all generations share: walking a stream, and raster state.

mod ppp;
mod reader;

pub use ppp::{Dialect, Ppp};
pub use reader::Stream;
