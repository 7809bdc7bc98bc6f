//! Fences, semaphores and events. The first two are kernel syncobjs.

pub mod event;
pub mod fence;
mod payload;
pub mod semaphore;

pub use payload::{Dependency, take_descriptor};
