//! The structures of the A18 Pro (T8140, G17P), for firmware build `mBoot-18000.161.9`.
//!
//! Evidence: values and offsets are those of the m1n1 shim; most names are Aurora's.

pub mod compute;
pub mod hardware_data;
pub mod initdata;
pub mod queue;
pub mod render;
pub mod render_registers;
