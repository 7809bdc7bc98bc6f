//! The core against recorded bytes, and against the firmware model.

mod allocations;
mod boot;
mod builders;
mod client_streams;
mod device_tree;
mod mistakes;
mod records;
mod render_inputs;
mod rig;
mod running;
