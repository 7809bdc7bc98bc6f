//! The core against recorded bytes, and against the firmware model.

mod boot;
mod builders;
mod mistakes;
mod records;
mod rig;
mod running;
