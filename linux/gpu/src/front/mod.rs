// SPDX-License-Identifier: GPL-2.0 OR MIT
//! The two ways to reach a GPU: as a Mac's platform device, and as the virtual PCI function.

pub(crate) mod pci;
#[cfg(CONFIG_ARM64)]
mod platform;

use kernel::dma::DmaMask;
use kernel::prelude::*;
use russet_firmware_abi::mailbox::{Block, coprocessor};
use russet_firmware_abi::uat::HALF_BIT;

use crate::memory::dma::Window;

/// What a page table can name.
const DMA_MASK: DmaMask = DmaMask::new::<HALF_BIT>();

pub(crate) trait Front: Send + Sync {
    fn read(&self, block: Block, offset: u32) -> Result<u64>;
    fn write(&self, block: Block, offset: u32, value: u64) -> Result;
    /// The memory that the loader has set aside.
    fn reserved(&self) -> &[Window];
    /// Has taken effect when it returns.
    fn invalidate(&self, context: u8, va: u64, size_bytes: u64);
    /// The clock of the firmware's timestamps.
    fn now_ns(&self) -> Result<u64>;
    /// Does what it can to end the GPU's use of memory, before that is freed.
    fn halt(&self);
}

/// Whether a register has 64 bits, and not 32.
fn is_wide(block: Block, offset: u32) -> bool {
    block != Block::Gpu && offset >= coprocessor::SEND
}

#[cfg(CONFIG_ARM64)]
pub(crate) type PlatformRegistration =
    kernel::driver::Registration<kernel::platform::Adapter<platform::Driver>>;
#[cfg(not(CONFIG_ARM64))]
pub(crate) type PlatformRegistration = ();

/// Only an arm64 kernel can be a Mac's.
#[cfg_attr(not(CONFIG_ARM64), allow(unused_variables))]
pub(crate) fn register_platform(
    name: &'static CStr,
    module: &'static ThisModule,
) -> impl PinInit<PlatformRegistration, Error> {
    #[cfg(CONFIG_ARM64)]
    return PlatformRegistration::new(name, module);
    #[cfg(not(CONFIG_ARM64))]
    Ok(())
}
