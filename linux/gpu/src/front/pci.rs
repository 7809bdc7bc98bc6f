// SPDX-License-Identifier: GPL-2.0 OR MIT
//! The virtual GPU as a PCI function. The driver plays the loader, and reserves memory itself.

use kernel::device::Core;
use kernel::dma::Device as _;
use kernel::io::Io;
use kernel::pci::{self, IrqType, IrqTypes, IrqVectorRegistration};
use kernel::prelude::*;
use kernel::sync::Arc;
use russet_firmware_abi::Chip;
use russet_firmware_abi::mailbox::Block;
use russet_firmware_abi::pci::{self as layout, register};
use russet_firmware_abi::uat::{Physical, Reserved};
use russet_kernel::Platform;

use super::{DMA_MASK, Front, is_wide};
use crate::memory::dma::{Coherent, Window};
use crate::running::Running;

const VENDOR: pci::Vendor = pci::Vendor::REDHAT_QUMRANET;
static_assert!(VENDOR.as_raw() == layout::VENDOR_ID);

kernel::pci_device_table!(
    DEVICES,
    (),
    [(pci::DeviceId::from_id(VENDOR, layout::DEVICE_ID as u32), ())]
);

pub(crate) struct Driver;

struct Function<'a> {
    bar: pci::Bar<'a>,
    reserved: Coherent,
    /// The same memory, as the chip sees it.
    window: Window,
}

impl pci::Driver for Driver {
    type IdInfo = ();
    /// The vector has to outlast its handler.
    type Data<'bound> = (Running<'bound>, IrqVectorRegistration<'bound>);

    const ID_TABLE: pci::IdTable<()> = &DEVICES;

    fn probe<'bound>(
        device: &'bound pci::Device<Core<'_>>,
        _: Option<&'bound ()>,
    ) -> impl PinInit<Self::Data<'bound>, Error> + 'bound {
        device.enable_device_mem()?;
        let bar = device.iomap_region(0, c"russet_gpu")?;
        let version = bar.try_read64(register::VERSION as usize)?;
        let id = bar.try_read64(register::CHIP as usize)?;
        let chip = u32::try_from(id).ok().and_then(Chip::from_id);
        let Some(chip) = chip.filter(|_| version == layout::VERSION) else {
            dev_err!(device, "version {} of chip {:#x} is unknown\n", version, id);
            return Err(ENODEV);
        };
        device.set_master();
        // SAFETY: nothing is allocated or mapped yet.
        unsafe { device.dma_set_mask_and_coherent(DMA_MASK) }?;
        let vectors = device.alloc_irq_vectors(1, 1, IrqTypes::default().with(IrqType::Msi))?;
        let interrupt = kernel::irq::IrqRequest::from(vectors.index(0)?).irq();

        let reserved = Coherent::new(device.as_ref(), Reserved::BYTES)?;
        let window = Window {
            start: Physical(0),
            ..reserved.window
        };
        let mut platform = Platform::nominal(chip, Reserved::at(window.start));
        let function = Function {
            bar,
            reserved,
            window,
        };
        platform.vertex_buffer_limit_bytes = function.get(register::VERTEX_BUFFER_LIMIT_BYTES)?;
        if function.set(register::RESERVED_ADDRESS, function.reserved.window.start.0)? == 0 {
            dev_err!(device, "the chip did not power on\n");
            return Err(EIO);
        }
        let function = Arc::new(function, GFP_KERNEL)?;
        // SAFETY: the driver core drops its data when it unbinds the device.
        let running =
            unsafe { Running::start(device.as_ref(), function, &platform, &[interrupt]) }?;
        Ok((running, vectors))
    }
}

impl Function<'_> {
    fn get(&self, register: u64) -> Result<u64> {
        self.bar.try_read64(register as usize)
    }

    /// Writes are posted, so it reads the register back.
    fn set(&self, register: u64, value: u64) -> Result<u64> {
        self.bar.try_write64(value, register as usize)?;
        self.get(register)
    }
}

impl Front for Function<'_> {
    fn read(&self, block: Block, offset: u32) -> Result<u64> {
        let at = layout::offset_of(block, offset) as usize;
        match is_wide(block, offset) {
            true => self.bar.try_read64(at),
            false => self.bar.try_read32(at).map(u64::from),
        }
    }

    fn write(&self, block: Block, offset: u32, value: u64) -> Result {
        let at = layout::offset_of(block, offset) as usize;
        match is_wide(block, offset) {
            true => self.bar.try_write64(value, at),
            false => self.bar.try_write32(value as u32, at),
        }
    }

    fn reserved(&self) -> &[Window] {
        core::slice::from_ref(&self.window)
    }

    fn invalidate(&self, context: u8, va: u64, size_bytes: u64) {
        _ = (self.bar).try_write64(va, register::INVALIDATE_VA as usize);
        _ = (self.bar).try_write64(size_bytes, register::INVALIDATE_BYTES as usize);
        _ = self.set(register::INVALIDATE_CONTEXT, context.into());
    }

    fn now_ns(&self) -> Result<u64> {
        self.get(register::CLOCK_NS)
    }

    fn halt(&self) {
        _ = self.set(register::RESERVED_ADDRESS, 0);
    }
}

/// A start that fails leaves the chip on.
impl Drop for Function<'_> {
    fn drop(&mut self) {
        self.halt();
    }
}
