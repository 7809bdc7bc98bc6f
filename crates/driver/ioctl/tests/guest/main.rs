//! The Linux module, from inside the virtual machine. Run them with `--ignored --test-threads 1`.
//!
//! They run in the order of their names, and the last leaves the firmware crashed.

mod a_work;
mod b_processes;
mod c_abuse;
mod d_crash;
mod module;
#[path = "../ioctl/random.rs"]
mod random;
mod worker;
