//! The Vulkan driver for the M4 and A18 Pro.
//!
//! As a shared library it is an installable client driver for the Khronos loader. A Rust program
//! can also link it and start from [`entry`]. This crate holds the API's objects and rules; shaders
//! are compiled by `russet-pipeline`, commands encoded by `russet-commands`, and copies done by
//! `russet-meta`.
//!
//! Invariant: the GPU runs all work in the order of submission and recording, and each render or
//! dispatch sees everything before it. Barriers and layouts therefore cost nothing.

mod abi;
mod command;
mod descriptor;
mod device;
mod entry;
mod error;
mod instance;
mod physical;
mod pipeline;
mod private_data;
mod query;
mod queue;
mod render_pass;
mod resource;
mod sync;
mod wsi;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use entry::{
    vk_icdGetInstanceProcAddr, vk_icdGetPhysicalDeviceProcAddr,
    vk_icdNegotiateLoaderICDInterfaceVersion,
};
pub use physical::API_VERSION;

/// The driver's entry points, with no loader in between.
pub fn entry() -> ash::Entry {
    // SAFETY: the function is a `vkGetInstanceProcAddr` that lives as long as the program.
    unsafe {
        ash::Entry::from_static_fn(ash::StaticFn {
            get_instance_proc_addr: vk_icdGetInstanceProcAddr,
        })
    }
}

/// Locks a mutex even after a panic, which has already been reported as an error.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
