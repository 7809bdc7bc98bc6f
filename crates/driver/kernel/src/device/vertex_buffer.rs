//! A queue's tiled vertex buffer, which grows when the firmware asks and memory allows.

use russet_firmware_abi::uat::Protection;
use russet_firmware_abi::vertex_buffer::*;

use super::vm::{CONTEXT_WINDOW, Vm};
use crate::memory::{FirmwareMemory, Holder, Object};
use crate::{Bus, Platform, Result};

const FIRST_BLOCKS: u32 = 32;
const GROWTH_BLOCKS: u32 = 10;

pub struct VertexBuffer {
    holder: Holder,
    block_list: Object,
    control: Object,
    blocks: u32,
    limit_blocks: u32,
}

impl VertexBuffer {
    /// Also gives the manager, without its slot and counter.
    pub fn new(
        bus: &dyn Bus,
        memory: &mut FirmwareMemory,
        vm: &mut Vm,
        holder: Holder,
        control: Object,
        platform: &Platform,
    ) -> Result<(Self, Manager)> {
        let shape = &platform.chip.facts().vertex_buffer;
        let list_bytes = shape.list_bytes.into();
        let limit_blocks = platform
            .vertex_buffer_limit_bytes
            .div_ceil(BLOCK_BYTES)
            .clamp(1, shape.most_blocks.into()) as u32;
        let mut buffer = Self {
            holder,
            block_list: memory.cached(bus, holder, list_bytes)?,
            control,
            blocks: 0,
            limit_blocks,
        };
        let gpu_page_list = vm.space.allocate(
            bus,
            holder,
            &CONTEXT_WINDOW,
            list_bytes,
            Protection::GPU_READ_WRITE,
        )?;
        let page_list = memory.show_firmware(bus, holder, gpu_page_list, list_bytes)?;
        // Only the first blocks go into the page list by the host's hand.
        for index in 0..FIRST_BLOCKS.min(limit_blocks) {
            let pages = buffer.add_block(bus, vm)?.pages();
            page_list
                .element::<[u32; PAGES_PER_BLOCK as usize]>(index)
                .write(bus, pages);
        }
        control.write(
            bus,
            BlockControl {
                total: buffer.blocks,
                written: buffer.blocks,
                statistics: 0,
            },
        );
        let manager = Manager {
            page_list: page_list.va,
            gpu_page_list: gpu_page_list.va,
            block_list: buffer.block_list.va,
            block_control: control.va,
            ..shape.manager()
        };
        let manager = manager.with_blocks(buffer.blocks);
        Ok((buffer, manager))
    }

    pub fn blocks(&self) -> u32 {
        self.blocks
    }

    /// Adds what blocks it can, and says whether there were any.
    pub fn grow(&mut self, bus: &dyn Bus, vm: &mut Vm) -> bool {
        let (before, goal) = (
            self.blocks,
            self.limit_blocks.min(self.blocks + GROWTH_BLOCKS),
        );
        while self.blocks < goal && self.add_block(bus, vm).is_ok() {}
        self.control.publish(bus, BlockControl::total, self.blocks);
        self.control
            .publish(bus, BlockControl::written, self.blocks);
        self.blocks > before
    }

    fn add_block(&mut self, bus: &dyn Bus, vm: &mut Vm) -> Result<Block> {
        let block = Block::at(vm.space.allocate_scattered(
            bus,
            self.holder,
            &vm.kernel_range,
            BLOCK_BYTES,
        )?);
        self.block_list
            .element::<Block>(self.blocks)
            .write(bus, block);
        self.blocks += 1;
        Ok(block)
    }
}
