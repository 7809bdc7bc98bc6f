//! What the front ends of all generations share: walking a stream, and raster state.

mod bound;
mod ppp;
mod reader;

pub use bound::BoundShader;
pub use ppp::{Dialect, Ppp};
pub use reader::Stream;
