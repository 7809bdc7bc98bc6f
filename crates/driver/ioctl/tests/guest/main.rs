//! The Linux module, from inside the virtual machine. Run them with `--ignored --test-threads 1`.

mod abuse;
mod loss;
mod module;
mod processes;
#[path = "../ioctl/random.rs"]
mod random;
mod work;
mod worker;
