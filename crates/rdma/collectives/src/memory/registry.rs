//! Knows which addresses may be used in place, and registers them with a device on first use.
//!
//! Invariant: no region crosses a 4 GiB boundary, where Apple's provider would write 4 GiB too low.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use russet_verbs::{ADDRESS_WINDOW_BYTES, Access, Domain, MemoryRegion};

use super::SharedPages;
use crate::error::require;
use crate::{Result, lock};

/// The largest region that is reported to register on a Mac, give or take the overlap.
const REGION_BYTES: usize = 1 << 30;
/// Regions overlap by the longest message, so that a message at a seam lies wholly in one.
const OVERLAP_BYTES: usize = 16 << 20;

static MAPPINGS: Mutex<Vec<Mapping>> = Mutex::new(Vec::new());

struct Mapping {
    addresses: Range<usize>,
    segment: Option<&'static SharedPages>,
    regions: Vec<MemoryRegion>,
}

impl Mapping {
    fn register(&self, domain: &Arc<Domain>, span: Range<usize>) -> Result<MemoryRegion> {
        if let Some(region) = self
            .segment
            .and_then(|pages| pages.register_for_gpu(domain, span.clone()))
        {
            return Ok(region);
        }
        // SAFETY: segments stay mapped for ever, and a `Registration` drops its regions first.
        let register = |access| unsafe { domain.register(span.clone(), access) };
        Ok(register(Access::Local).or_else(|_| register(Access::LocalAndRemote))?)
    }
}

/// The addresses of the region in `mapping` that serves messages which start at `start`.
fn region_at(mapping: &Range<usize>, start: usize) -> Range<usize> {
    let window = start / ADDRESS_WINDOW_BYTES * ADDRESS_WINDOW_BYTES;
    let base = mapping.start.max(window);
    let first = base + (start - base) / REGION_BYTES * REGION_BYTES;
    first
        ..mapping
            .end
            .min(window + ADDRESS_WINDOW_BYTES)
            .min(first + REGION_BYTES + OVERLAP_BYTES)
}

pub(super) fn add_segment(pages: &'static SharedPages) {
    lock(&MAPPINGS).push(Mapping {
        addresses: pages.addresses(),
        segment: Some(pages),
        regions: Vec::new(),
    });
}

/// The key by which `domain` reaches a message in place, or `None` if it has to be staged.
pub fn key_for(domain: &Arc<Domain>, message: &Range<usize>) -> Result<Option<u32>> {
    let mut mappings = lock(&MAPPINGS);
    let holds = |mapping: &&mut Mapping| mapping.addresses.contains(&message.start);
    let Some(mapping) = mappings.iter_mut().find(holds) else {
        return Ok(None);
    };
    if let Some(key) = mapping
        .regions
        .iter()
        .find_map(|region| region.key_for(domain, message))
    {
        return Ok(Some(key));
    }
    let span = region_at(&mapping.addresses, message.start);
    if message.end > span.end {
        return Ok(None);
    }
    let region = mapping.register(domain, span)?;
    let key = region.key();
    mapping.regions.push(region);
    Ok(Some(key))
}

/// Lets existing memory be sent and received in place. Each takes one of a Mac's 100 regions for
/// every device that uses it, so many small buffers belong in the arena.
pub struct Registration {
    /// `None` for memory that is empty or in the arena.
    addresses: Option<Range<usize>>,
}

impl Registration {
    /// # Safety
    /// The memory must stay mapped and writable while the registration lives, and no transfer that
    /// uses it may be under way when it is dropped.
    pub unsafe fn new(start: *mut u8, bytes: usize) -> Result<Self> {
        let addresses = start as usize..start as usize + bytes;
        let mut mappings = lock(&MAPPINGS);
        let overlapping = mappings.iter().find(|other| {
            other.addresses.start < addresses.end && addresses.start < other.addresses.end
        });
        if bytes == 0 || overlapping.is_some_and(|mapping| mapping.segment.is_some()) {
            return Ok(Self { addresses: None });
        }
        require!(
            overlapping.is_none(),
            "part of this memory is registered already"
        );
        mappings.push(Mapping {
            addresses: addresses.clone(),
            segment: None,
            regions: Vec::new(),
        });
        Ok(Self {
            addresses: Some(addresses),
        })
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        lock(&MAPPINGS).retain(|mapping| Some(&mapping.addresses) != self.addresses.as_ref());
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_region_holds_every_message_that_crosses_no_boundary(
            base in 0..1usize << 40, bytes in 1..1usize << 35, place in any::<usize>(), length in 1..OVERLAP_BYTES,
        ) {
            let window = |address| address / ADDRESS_WINDOW_BYTES;
            let start = base + place % bytes;
            let end = (start + length).min(base + bytes);
            let region = region_at(&(base..base + bytes), start);
            prop_assert!(base <= region.start && region.contains(&start) && region.end <= base + bytes);
            prop_assert_eq!(window(region.start), window(region.end - 1));
            prop_assert_eq!(end <= region.end, window(start) == window(end - 1));
        }
    }
}
