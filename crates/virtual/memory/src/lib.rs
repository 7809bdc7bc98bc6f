//! The address space of the virtual GPU.
//!
//! Invariant: every access is checked against a mapping, so GPU work reaches no other host
//! memory. Clients may write mapped bytes at any time, so they are copied, never borrowed.

mod address;
mod backing;
mod space;
mod span;
mod window;

pub use address::{GpuVa, PAGE_BYTES};
pub use backing::{Backing, HeapBacking};
pub use space::{Access, AccessError, AddressSpace, Binding, MapError};
pub use span::Span;
pub use window::Window;
