//! Control stream words and launch records of Apple GPUs.

pub mod coefficients;
mod field;
pub mod g13;
pub mod pass;
pub mod ppp;
