//! The mapper under any sequence of requests, judged by a host that shares no code with it.

use std::collections::BTreeMap;

use proptest::prelude::*;
use russet_egpu::dma::{BusAddress, BusSpace, Iommu, Limits, Mapper};
use russet_egpu::memory::{MemoryTable, Span};
use russet_egpu::{Error, Result};

use crate::client::ram;

/// Guest address and length. The second is aligned to 4 KiB only.
const REGIONS: [(u64, u64); 2] = [(0, 0xa_0000), (0xc_1000, 0x40_0000)];

#[derive(Default)]
struct Host {
    space: BusSpace,
    mapped: BTreeMap<u64, Span>,
    is_failing: bool,
    /// The most bytes and mappings that were ever held.
    peak: (u64, u64),
}

impl Host {
    fn bytes(&self) -> u64 {
        self.mapped
            .values()
            .map(|span| (span.length().div_ceil(0x4000) + 1) * 0x4000)
            .sum()
    }

    fn translate(&self, bus: u64, length: u64) -> Option<u64> {
        let (start, span) = self.mapped.range(..=bus).next_back()?;
        Some(span.part(bus - start, length)?.host_address())
    }
}

impl Iommu for Host {
    fn map(&mut self, memory: Span) -> Result<BusAddress> {
        if self.is_failing {
            return Err(Error::Host("fragmented".into()));
        }
        let bus = self.space.allocate(memory.length())?;
        self.mapped.insert(bus.0, memory);
        self.peak = (
            self.peak.0.max(self.bytes()),
            self.peak.1.max(self.mapped.len() as u64),
        );
        Ok(bus)
    }

    fn unmap(&mut self, bus: BusAddress, length: u64) -> Result<()> {
        assert_eq!(
            self.mapped.remove(&bus.0).map(|span| span.length()),
            Some(length)
        );
        self.space.free(bus, length);
        Ok(())
    }
}

#[derive(Clone, Debug)]
enum Step {
    Map {
        address: u64,
        length: u64,
        host_fails: bool,
    },
    Unmap(prop::sample::Index),
    UnmapWrongly(prop::sample::Index),
    Vacate(u64),
}

fn any_step() -> impl Strategy<Value = Step> {
    let address = prop_oneof![0..0x50_0000u64, (0..0x50u64).prop_map(|index| index << 16)];
    let length = prop_oneof![Just(4096), 0..0x8000u64, 0..0x10_0000u64];
    prop_oneof![
        6 => (address, length, prop::bool::weighted(0.05)).prop_map(|(address, length, host_fails)| Step::Map { address, length, host_fails }),
        4 => any::<prop::sample::Index>().prop_map(Step::Unmap),
        1 => any::<prop::sample::Index>().prop_map(Step::UnmapWrongly),
        1 => (0..0x50_0000u64).prop_map(Step::Vacate),
    ]
}

proptest! {
    #[test]
    fn no_sequence_exceeds_a_budget_unmaps_what_is_in_use_or_leaks(
        steps in prop::collection::vec(any_step(), 0..200),
        bytes in 0x8000..0x100_0000u64,
        mappings in 1..40u64,
        is_strict: bool,
    ) {
        let mut memory = MemoryTable::default();
        for (address, length) in REGIONS {
            memory.add_region(address, Span::map(ram(length), 0, length)?)?;
        }
        let mut mapper = Mapper::new(Limits { bytes, mappings, ..Limits::DART }, is_strict);
        let mut host = Host::default();
        let mut leases = Vec::new();
        for step in steps {
            match step {
                Step::Map { address, length, host_fails } => {
                    host.is_failing = host_fails;
                    match mapper.map(&mut host, &memory, address, length) {
                        Ok(bus) => leases.push((bus, length, memory.span(address, length)?.host_address())),
                        Err(Error::OverBudget { .. }) => prop_assert!(!leases.is_empty() || length + 0xc000 > bytes),
                        Err(_) => prop_assert!(host_fails || memory.span(address, length).is_err()),
                    }
                }
                Step::Unmap(index) if !leases.is_empty() => {
                    let (bus, length, _) = leases.swap_remove(index.index(leases.len()));
                    mapper.unmap(&mut host, bus, length)?;
                }
                Step::UnmapWrongly(index) if !leases.is_empty() => {
                    prop_assert!(mapper.unmap(&mut host, index.get(&leases).0, 1 << 30).is_err());
                }
                Step::Vacate(address) => _ = mapper.vacate(&mut host, &(address..address + 0x4_0000))?,
                _ => {}
            }
            prop_assert!(host.peak.0 <= bytes && host.peak.1 <= mappings);
            let usage = mapper.usage();
            prop_assert_eq!((usage.bytes, usage.mappings, usage.leases), (host.bytes(), host.mapped.len() as u64, leases.len() as u64));
            prop_assert!(!is_strict || usage.idle_bytes == 0);
            prop_assert!(!leases.is_empty() || usage.idle_bytes == usage.bytes);
            for &(bus, length, expected) in &leases {
                prop_assert_eq!(host.translate(bus.0, length), Some(expected));
            }
        }
        mapper.clear(&mut host)?;
        prop_assert!(host.mapped.is_empty());
        // Freed addresses have merged again.
        prop_assert_eq!(host.space.allocate(1 << 30)?, BusSpace::default().allocate(1 << 30)?);
    }
}
