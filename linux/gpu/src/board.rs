// SPDX-License-Identifier: GPL-2.0 OR MIT
//! The core's [`Bus`]: a front end's registers, and memory from the DMA API.

use core::cell::RefCell;
use core::ptr;

use kernel::device::Device;
use kernel::prelude::*;
use kernel::sync::Arc;
use kernel::sync::aref::ARef;
use kernel::sync::barrier::{Full, mb};
use kernel::time::{Delta, delay::fsleep};
use russet_firmware_abi::mailbox::Block;
use russet_firmware_abi::uat::Physical;
use russet_kernel::Bus;

use crate::front::Front;
use crate::memory::dma::Coherent;
use crate::memory::heap::Heap;

pub(crate) struct Board {
    front: Arc<dyn Front>,
    device: ARef<Device>,
    /// Sorted by bus address.
    blocks: RefCell<Vec<Coherent, Heap>>,
}

impl Board {
    pub(crate) fn new(device: &Device, front: Arc<dyn Front>) -> Self {
        Self {
            front,
            device: device.into(),
            blocks: RefCell::new(Vec::new()),
        }
    }

    /// How many blocks start at or before an address.
    fn rank(&self, at: Physical) -> usize {
        let blocks = self.blocks.borrow();
        blocks.partition_point(|block| block.window.start <= at)
    }

    fn find(&self, at: Physical, size_bytes: usize) -> Option<*mut u8> {
        let (index, blocks) = (self.rank(at).wrapping_sub(1), self.blocks.borrow());
        let own = blocks.get(index).map(|block| &block.window);
        let mut windows = Iterator::chain(own.into_iter(), self.front.reserved());
        let found = windows.find_map(|window| window.find(at, size_bytes));
        if found.is_none() {
            dev_err!(self.device, "bus address {:#x} is not our memory\n", at.0);
        }
        found
    }
}

impl Bus for Board {
    fn read_register(&self, block: Block, offset: u32) -> u64 {
        // As a bus answers when no device does.
        self.front.read(block, offset).unwrap_or(u64::MAX)
    }

    fn write_register(&self, block: Block, offset: u32, value: u64) {
        if self.front.write(block, offset, value).is_err() {
            dev_err!(self.device, "{:?} has no register {:#x}\n", block, offset);
        }
    }

    fn allocate(&self, size_bytes: u64) -> Option<Physical> {
        self.blocks.borrow_mut().reserve(1, GFP_KERNEL).ok()?;
        let block = Coherent::new(&self.device, size_bytes).ok()?;
        let (start, index) = (block.window.start, self.rank(block.window.start));
        let mut blocks = self.blocks.borrow_mut();
        blocks.insert_within_capacity(index, block).ok()?;
        Some(start)
    }

    fn free(&self, start: Physical, _size_bytes: u64) {
        let mut blocks = self.blocks.borrow_mut();
        if let Ok(index) = blocks.binary_search_by_key(&start, |block| block.window.start) {
            _ = blocks.remove(index);
        }
    }

    fn read(&self, at: Physical, into: &mut [u8]) {
        let Some(from) = self.find(at, into.len()) else {
            return into.fill(0);
        };
        // SAFETY: the range is live memory of ours, and each cast is aligned.
        unsafe {
            match (into.len(), at.0 % 8) {
                (8, 0) => into.copy_from_slice(&from.cast::<u64>().read_volatile().to_ne_bytes()),
                (4, 0 | 4) => {
                    into.copy_from_slice(&from.cast::<u32>().read_volatile().to_ne_bytes())
                }
                (size_bytes, _) => ptr::copy_nonoverlapping(from, into.as_mut_ptr(), size_bytes),
            }
        }
    }

    fn write(&self, at: Physical, bytes: &[u8]) {
        let Some(to) = self.find(at, bytes.len()) else {
            return;
        };
        // SAFETY: the range is live memory of ours, and each cast is aligned. Page tables are
        // written many entries at a time, and the GPU must see none of them torn.
        unsafe {
            if (at.0 | bytes.len() as u64) % 8 == 0 {
                let from = bytes.as_ptr().cast::<u64>();
                for index in 0..bytes.len() / 8 {
                    let word = from.add(index).read_unaligned();
                    to.cast::<u64>().add(index).write_volatile(word);
                }
            } else if bytes.len() == 4 && at.0 % 4 == 0 {
                let word = bytes.as_ptr().cast::<u32>().read_unaligned();
                to.cast::<u32>().write_volatile(word);
            } else {
                ptr::copy_nonoverlapping(bytes.as_ptr(), to, bytes.len());
            }
        }
    }

    fn barrier(&self) {
        mb(Full);
    }

    fn invalidate(&self, context: u8, va: u64, size_bytes: u64) {
        self.front.invalidate(context, va, size_bytes);
    }

    fn pause(&self) {
        fsleep(Delta::from_millis(1));
    }
}
