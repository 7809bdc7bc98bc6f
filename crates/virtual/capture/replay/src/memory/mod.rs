//! Puts recorded memory where a GPU can use it, and finds what the GPU changed.

mod buffers;
mod host;

use std::sync::Arc;

use russet_capture::{PageWrite, Snapshot};
use russet_memory::AddressSpace;

pub use self::buffers::Buffers;
pub use self::host::HostMemory;
use crate::Result;

/// Loads snapshots for the virtual GPU. Each load copies only what differs from the one before.
#[derive(Default)]
pub struct Loader {
    buffers: Buffers<HostMemory>,
}

impl Loader {
    /// The space is good until the next load.
    pub fn load(&mut self, snapshot: &Snapshot) -> Result<Arc<AddressSpace>> {
        self.buffers.load(snapshot, HostMemory::new)?;
        let mut space = AddressSpace::default();
        for (&va, binding) in snapshot.bindings.iter() {
            space
                .map(
                    va,
                    binding.size_bytes,
                    binding.to(self.buffers.get(binding.buffer)?.clone()),
                )
                .map_err(|_| russet_capture::Error::Inconsistent)?;
        }
        Ok(Arc::new(space))
    }

    /// The pages that have changed since the load.
    pub fn take_changes(&mut self) -> Vec<PageWrite> {
        self.buffers.take_changes()
    }
}
