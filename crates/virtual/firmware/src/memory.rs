//! Physical memory: blocks of the host's, at the addresses where devices see them.

use std::collections::BTreeMap;
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use russet_firmware_abi::uat::{HALF_BIT, Physical, Reserved};
use russet_memory::{Access, AddressSpace, Backing, Binding, GpuVa, HeapBacking};

/// As on a Mac, memory starts above all registers.
const RAM_BASE: u64 = 1 << 40;

pub struct Memory(RwLock<Blocks>);

struct Blocks {
    by_start: BTreeMap<u64, Arc<dyn Backing>>,
    bytes: AddressSpace,
    /// Addresses are used again as late as possible, so that a stale one finds nothing.
    next: u64,
}

impl Memory {
    /// What the machine's loader sets aside, and its device tree names.
    pub const RESERVED: Reserved = Reserved::at(Physical(0));

    /// Memory that holds only [`Self::RESERVED`].
    pub fn new() -> Self {
        let memory = Self::empty();
        memory.attach_at(
            Physical(0),
            Arc::new(HeapBacking::new(Reserved::BYTES as usize)),
        );
        memory
    }

    pub fn empty() -> Self {
        Self(RwLock::new(Blocks {
            by_start: BTreeMap::new(),
            bytes: AddressSpace::default(),
            next: RAM_BASE,
        }))
    }

    /// Puts a block of whole pages at this address, unless another is in its way.
    pub fn attach_at(&self, start: Physical, block: Arc<dyn Backing>) -> Option<()> {
        let mut blocks = self.blocks_mut();
        let end = start.0.checked_add(block.size_bytes() as u64)?;
        let below = blocks.by_start.range(..end).next_back();
        if below.is_some_and(|(other, block)| other + block.size_bytes() as u64 > start.0) {
            return None;
        }
        blocks.insert(start.0, block)
    }

    /// Adds zeroed pages.
    pub fn allocate(&self, size_bytes: u64) -> Option<Physical> {
        self.attach(Arc::new(HeapBacking::new(size_bytes as usize)))
    }

    /// Gives a block of whole pages an address.
    pub fn attach(&self, block: Arc<dyn Backing>) -> Option<Physical> {
        let mut blocks = self.blocks_mut();
        let size_bytes = block.size_bytes() as u64;
        let start = blocks
            .gap(blocks.next, size_bytes)
            .or_else(|| blocks.gap(RAM_BASE, size_bytes))?;
        blocks.insert(start, block)?;
        blocks.next = start + size_bytes;
        Some(Physical(start))
    }

    /// Takes away the block that starts here, and says whether there was one.
    pub fn detach(&self, start: Physical) -> bool {
        let mut blocks = self.blocks_mut();
        let block = blocks.by_start.remove(&start.0);
        block.is_some_and(|block| {
            blocks
                .bytes
                .unmap(GpuVa(start.0), block.size_bytes() as u64)
                .is_ok()
        })
    }

    /// Says whether all of the range is memory.
    pub fn read(&self, at: Physical, into: &mut [u8]) -> bool {
        self.blocks().bytes.read_bytes(GpuVa(at.0), into).is_ok()
    }

    /// Says whether all of the range is memory.
    pub fn write(&self, at: Physical, bytes: &[u8]) -> bool {
        self.blocks().bytes.write(GpuVa(at.0), bytes).is_ok()
    }

    /// The block that holds an address, and the offset in it.
    pub(crate) fn block_at(&self, at: Physical) -> Option<(Arc<dyn Backing>, u64)> {
        let blocks = self.blocks();
        let (start, block) = blocks.by_start.range(..=at.0).next_back()?;
        (at.0 - start < block.size_bytes() as u64).then(|| (block.clone(), at.0 - start))
    }

    fn blocks(&self) -> RwLockReadGuard<'_, Blocks> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn blocks_mut(&self) -> RwLockWriteGuard<'_, Blocks> {
        self.0.write().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Default for Memory {
    fn default() -> Self {
        Self::new()
    }
}

impl Blocks {
    /// No block may straddle `from`.
    fn gap(&self, from: u64, size_bytes: u64) -> Option<u64> {
        let mut start = from;
        for (other, block) in self.by_start.range(from..) {
            if other - start >= size_bytes {
                break;
            }
            start = other + block.size_bytes() as u64;
        }
        (start + size_bytes <= 1 << HALF_BIT).then_some(start)
    }

    fn insert(&mut self, start: u64, backing: Arc<dyn Backing>) -> Option<()> {
        let binding = Binding {
            backing: backing.clone(),
            offset_bytes: 0,
            access: Access::ReadWrite,
            single_page: false,
        };
        self.bytes
            .map(GpuVa(start), backing.size_bytes() as u64, binding)
            .ok()?;
        self.by_start.insert(start, backing);
        Some(())
    }
}
