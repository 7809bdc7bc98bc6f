// SPDX-License-Identifier: GPL-2.0 OR MIT
//! A Mac's GPU, from the device tree. It has never met one.
//!
//! Evidence for the names: GravityLinux's device trees and loader.

use core::arch::asm;
use core::ptr::{self, NonNull};

use kernel::device::{Bound, Core, Device};
use kernel::dma::Device as _;
use kernel::error::to_result;
use kernel::io::Io;
use kernel::io::mem::IoMem;
use kernel::prelude::*;
use kernel::sync::Arc;
use kernel::{bindings, of, platform};
use russet_firmware_abi::Chip;
use russet_firmware_abi::mailbox::{Block, Instance};
use russet_firmware_abi::uat::{HALF_BIT, PAGE_BYTES, Physical};
use russet_kernel::{DeviceTree, Platform};

use super::{DMA_MASK, Front, is_wide};
use crate::glue;
use crate::memory::dma::Window;
use crate::running::Running;

/// By `memory-region-names`: what the core reads or writes.
const REGIONS: [&CStr; 4] = [c"ttbs", c"pagetables", c"handoff", c"firmware"];
const NANOSECONDS_PER_SECOND: u64 = 1_000_000_000;

kernel::of_device_table!(
    DEVICES,
    Chip,
    [
        (of::DeviceId::new(c"apple,agx-t8132"), Chip::M4),
        (of::DeviceId::new(c"apple,agx-t8140"), Chip::A18Pro),
    ]
);

pub(crate) struct Driver;

struct Soc<'a> {
    gpu: IoMem<'a>,
    /// By instance.
    coprocessors: KVec<IoMem<'a>>,
    regions: KVec<Window>,
}

/// The GPU's node.
struct Node<'a>(&'a Device);

impl platform::Driver for Driver {
    type IdInfo = Chip;
    type Data<'bound> = Running<'bound>;

    const OF_ID_TABLE: Option<of::IdTable<Chip>> = Some(&DEVICES);

    fn probe<'bound>(
        device: &'bound platform::Device<Core<'_>>,
        chip: Option<&'bound Chip>,
    ) -> impl PinInit<Self::Data<'bound>, Error> + 'bound {
        let (chip, node) = (*chip.ok_or(ENODEV)?, Node(device.as_ref()));
        let platform = Platform::from_device_tree(chip, &node).map_err(|error| {
            dev_err!(device, "{}\n", format_args!("{error}"));
            ENODEV
        })?;
        // SAFETY: the device is being probed.
        to_result(unsafe { glue::russet_power_domains(glue::raw(device.as_ref())) })?;
        // SAFETY: nothing is allocated or mapped yet.
        unsafe { device.dma_set_mask_and_coherent(DMA_MASK) }?;

        let mut soc = Soc {
            gpu: registers(device, c"sgx")?,
            coprocessors: KVec::new(),
            regions: KVec::with_capacity(REGIONS.len(), GFP_KERNEL)?,
        };
        let mut interrupts = KVec::new();
        for &instance in chip.instances() {
            let name = match instance {
                Instance::Primary => c"asc",
                Instance::Secondary => c"asc-secondary",
            };
            soc.coprocessors
                .push(registers(device, name)?, GFP_KERNEL)?;
            interrupts.push(node.mailbox_interrupt(instance)?, GFP_KERNEL)?;
        }
        for name in REGIONS {
            soc.regions.push(node.map_region(name)?, GFP_KERNEL)?;
        }
        let soc = Arc::new(soc, GFP_KERNEL)?;
        // SAFETY: the driver core drops its data when it unbinds the device.
        unsafe { Running::start(device.as_ref(), soc, &platform, &interrupts) }
    }
}

fn registers<'a>(device: &'a platform::Device<Bound>, name: &CStr) -> Result<IoMem<'a>> {
    let request = device.io_request_by_name(name).ok_or(ENODEV);
    request
        .inspect_err(|_| dev_err!(device, "reg-names lacks {:?}\n", name))?
        .iomap()
}

impl Node<'_> {
    fn raw(&self) -> *mut bindings::device_node {
        // SAFETY: the device is live, and its node does not change while it is bound.
        unsafe { (*glue::raw(self.0)).of_node }
    }

    /// The core drives the mailboxes itself, so it takes the interrupts from their nodes.
    fn mailbox_interrupt(&self, instance: Instance) -> Result<u32> {
        let mut mailbox = bindings::of_phandle_args::default();
        let (list, index) = (c"mboxes".as_char_ptr(), instance as c_int);
        // SAFETY: the node is live, and the other's reference is given back.
        let interrupt = unsafe {
            let no_cells = ptr::null();
            match bindings::__of_parse_phandle_with_args(
                self.raw(),
                list,
                no_cells,
                0,
                index,
                &mut mailbox,
            ) {
                0 => {
                    let interrupt =
                        glue::of_irq_get_byname(mailbox.np, c"recv-not-empty".as_char_ptr());
                    bindings::fwnode_handle_put(&raw mut (*mailbox.np).fwnode);
                    interrupt
                }
                error => error,
            }
        };
        if interrupt <= 0 && interrupt != EPROBE_DEFER.to_errno() {
            dev_err!(
                self.0,
                "mailbox {} has no recv-not-empty interrupt\n",
                index
            );
            return Err(ENODEV);
        }
        to_result(interrupt).map(|()| interrupt as u32)
    }

    /// Uncached, since the coprocessors do not see the processor's caches.
    fn map_region(&self, name: &CStr) -> Result<Window> {
        let mapped = self.region(name).and_then(|(start, size_bytes)| {
            let (device, flags) = (glue::raw(self.0), bindings::MEMREMAP_WC as c_ulong);
            // SAFETY: the loader has reserved the range, and the mapping lasts while we are bound.
            let kernel =
                unsafe { bindings::devm_memremap(device, start.0, size_bytes as usize, flags) };
            Some(Window {
                start,
                size_bytes,
                kernel: NonNull::new(kernel::error::from_err_ptr(kernel).ok()?.cast())?,
            })
        });
        mapped
            .ok_or(ENODEV)
            .inspect_err(|_| dev_err!(self.0, "cannot map the memory region {:?}\n", name))
    }
}

impl DeviceTree for Node<'_> {
    fn property(&self, name: &CStr) -> Option<&[u8]> {
        let mut size_bytes = 0;
        // SAFETY: the node is live, and a property's bytes last as long as it does.
        unsafe {
            let bytes = bindings::of_get_property(self.raw(), name.as_char_ptr(), &mut size_bytes);
            (!bytes.is_null())
                .then(|| core::slice::from_raw_parts(bytes.cast(), size_bytes as usize))
        }
    }

    fn region(&self, name: &CStr) -> Option<(Physical, u64)> {
        let (mut range, name) = (bindings::resource::default(), name.as_char_ptr());
        // SAFETY: the node is live.
        let status = unsafe {
            glue::of_reserved_mem_region_to_resource_byname(self.raw(), name, &mut range)
        };
        let size_bytes = range.end.wrapping_sub(range.start).wrapping_add(1);
        (status == 0).then_some((Physical(range.start), size_bytes))
    }
}

impl<'a> Soc<'a> {
    fn block(&self, block: Block) -> Result<&IoMem<'a>> {
        match block {
            Block::Gpu => Ok(&self.gpu),
            Block::Coprocessor(instance) => self.coprocessors.get(instance as usize).ok_or(ENODEV),
        }
    }
}

impl Front for Soc<'_> {
    fn read(&self, block: Block, offset: u32) -> Result<u64> {
        match is_wide(block, offset) {
            true => self.block(block)?.try_read64(offset as usize),
            false => self
                .block(block)?
                .try_read32(offset as usize)
                .map(u64::from),
        }
    }

    fn write(&self, block: Block, offset: u32, value: u64) -> Result {
        match is_wide(block, offset) {
            true => self.block(block)?.try_write64(value, offset as usize),
            false => self
                .block(block)?
                .try_write32(value as u32, offset as usize),
        }
    }

    fn reserved(&self) -> &[Window] {
        &self.regions
    }

    /// The GPU listens to the processors' broadcasts, and takes a context for an ASID. The
    /// firmware's leaves are global, so they go by address.
    fn invalidate(&self, context: u8, va: u64, size_bytes: u64) {
        const ASID_SHIFT: u32 = 48;
        const ADDRESS_BITS: u64 = (1 << 44) - 1;
        // SAFETY: forgetting translations is always harmless, and both chips have ARMv8.4.
        unsafe {
            asm!("dsb oshst");
            if va >> HALF_BIT == 0 {
                let asid = u64::from(context) << ASID_SHIFT;
                asm!(".arch armv8.4-a", "tlbi aside1os, {}", in(reg) asid);
            } else {
                for page in (va..va.saturating_add(size_bytes)).step_by(PAGE_BYTES as usize) {
                    asm!(".arch armv8.4-a", "tlbi vaae1os, {}", in(reg) page >> 12 & ADDRESS_BITS);
                }
            }
            asm!("dsb sy");
        }
    }

    fn now_ns(&self) -> Result<u64> {
        let (ticks, hertz): (u64, u64);
        // SAFETY: the kernel may read the counter that the firmware reads too.
        unsafe {
            asm!("isb", "mrs {}, cntpct_el0", "mrs {}, cntfrq_el0", out(reg) ticks, out(reg) hertz)
        };
        let seconds = ticks.checked_div(hertz).ok_or(EIO)?;
        Ok(seconds * NANOSECONDS_PER_SECOND + ticks % hertz * NANOSECONDS_PER_SECOND / hertz)
    }

    /// No way to reset the GPU is known. The core stops the coprocessors and empties the tables.
    fn halt(&self) {}
}
