//! A function that macOS's DriverKit extension `VFIOUserPCIDriver` holds, through its user client.
//!
//! Evidence: the selectors are read from the extension's source (scottjg/qemu-vfio-apple). Nothing here
//! has run on a Mac. All logic is in this file, which builds everywhere; only `iokit` needs macOS.

#[cfg(target_os = "macos")]
pub mod iokit;

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use super::{Bar, Device, InterruptKind, Notifier, Space};
use crate::dma::{BusAddress, Iommu};
use crate::memory::Span;
use crate::{Error, Result, pci};

/// Each has scalar inputs, then after the arrow its outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Selector {
    /// → bus, device, function, vendor, device id, class
    Identity = 0,
    /// Also turns bus mastering on.
    Claim = 1,
    /// key, address, size → segments, bus address, length
    RegisterRegion = 5,
    /// key
    UnregisterRegion = 6,
    /// offset, width → value
    ConfigRead = 8,
    /// offset, width, value
    ConfigWrite = 9,
    /// BAR → memory index, size, type
    BarInfo = 10,
    /// memory index, offset, width → value
    MemoryRead = 11,
    /// memory index, offset, width, value
    MemoryWrite = 12,
    /// → vectors
    SetUpInterrupts = 13,
    /// → a bitmap of four words, which is then cleared
    TakePending = 14,
    /// Asynchronous: answers once, at the next interrupt.
    AwaitInterrupt = 15,
    /// a bitmap of four words
    EnableInterrupts = 16,
    Reset = 17,
}

/// An `IOReturn` other than success.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IoError(pub u32);

impl IoError {
    pub const NO_DEVICE: Self = Self(0xe000_02c0);
    pub const NOT_ATTACHED: Self = Self(0xe000_02d9);
    /// Mach's answer once the extension has died.
    pub const INVALID_DESTINATION: Self = Self(0x1000_0003);
}

/// A connection to the extension.
pub trait UserClient: Send + Sync + 'static {
    fn call(
        &self,
        selector: Selector,
        inputs: &[u64],
        outputs: &mut [u64],
    ) -> std::result::Result<(), IoError>;

    /// Asks for one wake-up, at the next interrupt.
    fn arm(&self) -> std::result::Result<(), IoError>;

    /// Whether the wake-up came in time.
    fn wait(&self, timeout: Duration) -> bool;
}

const BITMAP_WORDS: usize = 4;
const BAR_TYPE_IO: u64 = 1;
/// How soon the interrupt thread notices that it should end.
const PATIENCE: Duration = Duration::from_millis(100);

struct Shared<C> {
    client: C,
    vectors: Mutex<Vec<Option<Notifier>>>,
    is_closing: AtomicBool,
}

impl<C: UserClient> Shared<C> {
    fn call<const N: usize>(&self, selector: Selector, inputs: &[u64]) -> Result<[u64; N]> {
        let mut outputs = [0; N];
        match self.client.call(selector, inputs, &mut outputs) {
            Ok(()) => Ok(outputs),
            Err(IoError::NO_DEVICE | IoError::NOT_ATTACHED | IoError::INVALID_DESTINATION) => {
                Err(Error::Gone)
            }
            Err(IoError(code)) => Err(Error::Host(format!(
                "the extension answers {selector:?} with {code:#x}"
            ))),
        }
    }

    fn forward_interrupts(&self) {
        let mut is_armed = false;
        while !self.is_closing.load(Ordering::Relaxed) {
            // Arming comes before looking, so that no interrupt falls between the two.
            is_armed = is_armed || self.client.arm().is_ok();
            let pending = self
                .call::<BITMAP_WORDS>(Selector::TakePending, &[])
                .unwrap_or_default();
            for (index, vector) in self
                .vectors
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .iter()
                .enumerate()
            {
                if let Some(vector) = vector
                    && pending[index / 64] >> (index % 64) & 1 != 0
                {
                    vector.raise();
                }
            }
            is_armed &= !self.client.wait(PATIENCE);
        }
    }
}

pub struct Dext<C: UserClient> {
    shared: Arc<Shared<C>>,
    /// With the extension's index of each one's memory.
    bars: [Option<(Bar, u64)>; pci::BAR_COUNT],
    vector_count: usize,
    /// With the key that each is registered under.
    regions: HashMap<BusAddress, (u64, Span)>,
    last_key: u64,
    interrupt_thread: Option<JoinHandle<()>>,
}

impl<C: UserClient> Dext<C> {
    pub fn claim(client: C) -> Result<Self> {
        let shared = Arc::new(Shared {
            client,
            vectors: Mutex::default(),
            is_closing: AtomicBool::new(false),
        });
        shared.call::<0>(Selector::Claim, &[])?;
        let [command] = shared.call(Selector::ConfigRead, &[pci::COMMAND as u64, 2])?;
        shared.call::<0>(
            Selector::ConfigWrite,
            &[
                pci::COMMAND as u64,
                2,
                command & !u64::from(pci::COMMAND_BUS_MASTER),
            ],
        )?;

        // The BAR registers carry wrong type bits on a Mac, and a BAR that is absent fails the call.
        let bars = std::array::from_fn(|index| {
            let [memory, bytes, kind] = shared.call(Selector::BarInfo, &[index as u64]).ok()?;
            let has = |flag: u32| kind & u64::from(flag) != 0;
            let bar = Bar {
                bytes,
                is_64_bit: has(pci::BAR_64_BIT),
                is_prefetchable: has(pci::BAR_PREFETCHABLE),
            };
            (bytes > 0 && kind & BAR_TYPE_IO == 0).then_some((bar, memory))
        });
        let [vector_count] = shared.call(Selector::SetUpInterrupts, &[])?;
        shared.call::<0>(Selector::EnableInterrupts, &[0; BITMAP_WORDS])?;
        let forwarder = shared.clone();
        Ok(Self {
            shared,
            bars,
            vector_count: (vector_count as usize).min(64 * BITMAP_WORDS),
            regions: HashMap::new(),
            last_key: 0,
            interrupt_thread: Some(thread::spawn(move || forwarder.forward_interrupts())),
        })
    }

    fn memory_index(&self, bar: usize) -> Result<u64> {
        Ok(self.bars[bar]
            .ok_or_else(|| Error::Invalid(format!("there is no BAR {bar}")))?
            .1)
    }
}

impl<C: UserClient> Drop for Dext<C> {
    fn drop(&mut self) {
        self.shared.is_closing.store(true, Ordering::Relaxed);
        _ = self.interrupt_thread.take().map(JoinHandle::join);
    }
}

impl<C: UserClient> Iommu for Dext<C> {
    fn map(&mut self, memory: Span) -> Result<BusAddress> {
        // Windows may overlap, so an address would not be a unique key.
        self.last_key += 1;
        let request = [self.last_key, memory.host_address(), memory.length()];
        let [segments, bus, length] = self.shared.call(Selector::RegisterRegion, &request)?;
        if segments != 1 || length < memory.length() {
            self.shared
                .call::<0>(Selector::UnregisterRegion, &[self.last_key])?;
            return Err(Error::Host(
                "DART's address space is fragmented; replug the card".into(),
            ));
        }
        self.regions
            .insert(BusAddress(bus), (self.last_key, memory));
        Ok(BusAddress(bus))
    }

    fn unmap(&mut self, bus: BusAddress, length: u64) -> Result<()> {
        let &(key, _) = self
            .regions
            .get(&bus)
            .ok_or(Error::NotMapped { bus: bus.0, length })?;
        match self.shared.call(Selector::UnregisterRegion, &[key]) {
            // The mappings end with the extension.
            Ok([]) | Err(Error::Gone) => self.regions.remove(&bus),
            Err(error) => return Err(error),
        };
        Ok(())
    }
}

impl<C: UserClient> Device for Dext<C> {
    fn bar(&self, index: usize) -> Option<Bar> {
        Some(self.bars[index]?.0)
    }

    fn read(&mut self, space: Space, offset: u64, bytes: &mut [u8]) -> Result<()> {
        let width = bytes.len() as u64;
        let [value] = match space {
            Space::Config => self.shared.call(Selector::ConfigRead, &[offset, width]),
            Space::Bar(bar) => self.shared.call(
                Selector::MemoryRead,
                &[self.memory_index(bar)?, offset, width],
            ),
        }?;
        bytes.copy_from_slice(&value.to_le_bytes()[..bytes.len()]);
        Ok(())
    }

    fn write(&mut self, space: Space, offset: u64, bytes: &[u8]) -> Result<()> {
        let (width, value) = (
            bytes.len() as u64,
            bytes
                .iter()
                .rev()
                .fold(0, |value, &byte| value << 8 | u64::from(byte)),
        );
        let [] = match space {
            Space::Config => self
                .shared
                .call(Selector::ConfigWrite, &[offset, width, value]),
            Space::Bar(bar) => self.shared.call(
                Selector::MemoryWrite,
                &[self.memory_index(bar)?, offset, width, value],
            ),
        }?;
        Ok(())
    }

    /// The extension has chosen between MSI and MSI-X, and only the vector's number matters here.
    fn route_interrupts(&mut self, _: InterruptKind, vectors: &[Option<Notifier>]) -> Result<()> {
        let (granted, rest) = vectors.split_at(vectors.len().min(self.vector_count));
        if rest.iter().any(Option::is_some) {
            return Err(Error::Host(format!(
                "the extension has only {} vectors",
                self.vector_count
            )));
        }
        let mut enabled = [0; BITMAP_WORDS];
        for (index, vector) in granted.iter().enumerate() {
            enabled[index / 64] |= u64::from(vector.is_some()) << (index % 64);
        }
        *self
            .shared
            .vectors
            .lock()
            .unwrap_or_else(PoisonError::into_inner) = granted.into();
        self.shared
            .call::<0>(Selector::EnableInterrupts, &enabled)
            .map(drop)
    }

    fn reset(&mut self) -> Result<()> {
        self.shared.call::<0>(Selector::Reset, &[]).map(drop)
    }
}
