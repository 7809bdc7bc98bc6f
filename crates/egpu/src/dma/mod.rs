//! Maps guest memory for the device on demand, inside the host's limits.

mod bus_space;
mod mapper;
mod sizing;

pub use bus_space::BusSpace;
pub use mapper::{Mapper, Usage};

use crate::Result;
use crate::memory::Span;

/// An address that the device uses. The host chooses it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BusAddress(pub u64);

/// The host's IOMMU. A call past its limits may panic the host, so callers check first.
pub trait Iommu {
    fn map(&mut self, memory: Span) -> Result<BusAddress>;
    fn unmap(&mut self, bus: BusAddress, length: u64) -> Result<()>;
}

/// DART's page size.
pub const PAGE_BYTES: u64 = 16 << 10;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Of bus address space, guard pages included.
    pub bytes: u64,
    pub mappings: u64,
    /// The gap that the host leaves after each mapping.
    pub guard_bytes: u64,
}

impl Limits {
    /// Evidence: one author's observations; Apple documents no figure. The guard's size is assumed.
    pub const DART: Self = Self {
        bytes: 1536 << 20,
        mappings: 65_536,
        guard_bytes: PAGE_BYTES,
    };

    /// What one mapping of this length takes from the byte budget.
    pub fn cost(&self, length: u64) -> u64 {
        length.next_multiple_of(PAGE_BYTES) + self.guard_bytes
    }
}
