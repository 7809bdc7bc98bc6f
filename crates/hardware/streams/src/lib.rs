//! Control stream words and launch records of Apple GPUs.

pub mod apple9;
pub mod coefficients;
mod field;
pub mod g13;
pub mod pass;
pub mod ppp;
