//! The ioctls on the core and the firmware model, with a stand-in for Linux.

mod client;
mod failures;
mod heap;
mod jobs;
mod memory;
mod random;
mod system;
