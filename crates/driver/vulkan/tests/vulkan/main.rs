//! Drives the driver's entry points, with the virtual M4 behind them.
#![expect(
    clippy::undocumented_unsafe_blocks,
    reason = "each block is a run of valid Vulkan calls"
)]

mod api;
mod caches;
mod compute;
mod failure;
mod harness;
mod present;
mod queries;
mod render;
mod reported;
mod sync;
mod transfer;
