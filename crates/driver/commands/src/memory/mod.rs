//! GPU memory that the CPU writes: long-lived code, and the recycled memory of recordings.

mod arena;
mod code;
mod stream;

use std::sync::{Mutex, MutexGuard, PoisonError};

use russet_drm::{GpuVa, MappedBuffer, RENDER_CONTEXT_BASE, USC_BASE};
use russet_streams::apple9::{ContextOffset, UscOffset};

pub(crate) use arena::{Arena, ChunkPool};
pub(crate) use code::{CodeAllocation, CodeHeap, Shader};
pub(crate) use stream::{Stream, StreamKind};

/// A panic elsewhere cannot leave these free lists half-changed, so poison means nothing.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// # Panics
/// If the bytes would not lie in the buffer.
#[inline]
fn write(buffer: &MappedBuffer, at: GpuVa, bytes: &[u8]) {
    buffer.write(at.0.wrapping_sub(buffer.va().0), bytes);
}

/// For an address in the USC heap.
pub(crate) fn usc_offset(address: GpuVa) -> UscOffset {
    UscOffset(address.0.wrapping_sub(USC_BASE.0) as u32)
}

/// For an address in the render context.
pub(crate) fn context_offset(address: GpuVa) -> ContextOffset {
    ContextOffset(address.0.wrapping_sub(RENDER_CONTEXT_BASE.0) as u32)
}
