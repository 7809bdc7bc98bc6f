//! Records commands, runs them on the virtual M4, and checks the memory that they leave.

mod allocations;
mod color;
mod dispatches;
mod draws;
mod feedback;
mod rig;

use russet_preload as _;
