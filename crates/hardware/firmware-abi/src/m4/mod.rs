//! The structures of the M4 (T8132, G16G), for firmware build `mBoot-18000.161.10`.
//!
//! Evidence: values and offsets are read from GravityLinux's driver, and compared with nothing.
//! It names few fields, so most names are our reading, helped by those of earlier chips.

pub mod compute;
mod float;
pub mod hardware_data;
pub mod initdata;
pub mod microsequence;
pub mod power;
pub mod queue;
pub mod render;
