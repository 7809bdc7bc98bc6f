//! The preload library that gives a process the virtual render node.
//!
//! It interposes the C library's calls that find, open and use `/dev/dri/renderD128`, and passes
//! all else on. A Rust test gets the same by linking this crate.
//!
//! Invariant: a call that is not for the node allocates nothing and makes no extra system call, so
//! allocators and sandboxes see no difference. Variadic functions are defined with a fixed last
//! argument, which has the same calling convention on x86-64 and arm64 Linux.

#[macro_use]
mod next;
mod device;
mod lookup;
mod open;
mod path;
mod status;
