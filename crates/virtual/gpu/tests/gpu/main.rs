//! Drives the GPU with hand-made streams and machine code, and reads what it leaves in memory.

mod faults;
mod g13;
mod inspection;
mod rig;
mod rules;
mod scheduling;
mod shaders;
