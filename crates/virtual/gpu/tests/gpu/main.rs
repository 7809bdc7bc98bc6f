//! Drives the GPU with hand-made M4 streams and machine code, and reads what it leaves in memory.

mod faults;
mod rig;
mod rules;
mod scheduling;
mod shaders;
