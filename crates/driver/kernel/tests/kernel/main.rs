//! The core against recorded bytes, and against the firmware model.

mod allocations;
mod boot;
mod builders;
mod device_tree;
mod mistakes;
mod records;
mod rig;
mod running;
