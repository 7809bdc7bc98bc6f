//! Tests of the crate through its public interface.
#![cfg(target_os = "linux")]

mod client;
mod comparison;
mod dext;
mod doctor;
mod mapper;
mod server;
mod vfio;
