//! The firmware's side of a tiled vertex buffer: it takes in the blocks that the host has added.

use russet_firmware_abi::vertex_buffer::{
    BLOCK_BYTES, Block, BlockControl, Descriptor, Manager, PAGES_PER_BLOCK,
};
use russet_memory::{AddressSpace, GpuVa, PAGE_BYTES};

use crate::mistake::Symptom::{NeverRuns, TilerTimeout};
use crate::mistake::{Result, place};
use crate::translation::{Pointer, View};
use crate::watch::Watch;

#[derive(Clone, Copy, Debug)]
pub struct VertexBuffer {
    pub manager: Pointer,
    pub slot: u32,
    pub requests: u32,
    blocks: u32,
    /// Since its latest blocks were taken in.
    watches: Option<(Watch<Manager>, Watch<BlockControl>)>,
}

impl VertexBuffer {
    /// `known` is the buffer that the queue used last.
    pub fn open(
        view: &View,
        space: &AddressSpace,
        manager: Pointer,
        known: Option<Self>,
    ) -> Result<Self> {
        if let Some(known) = known.filter(|known| known.manager.va == manager.va) {
            if let Some((manager, control)) = known.watches {
                manager.check(view).and(control.check(view))?;
            }
            return Ok(known);
        }
        let mut buffer = Self {
            manager,
            slot: view.get(manager, Manager::slot)?,
            requests: 0,
            blocks: 0,
            watches: None,
        };
        buffer.take_blocks(view, space)?;
        Ok(buffer)
    }

    pub fn size_bytes(&self) -> u64 {
        u64::from(self.blocks) * BLOCK_BYTES
    }

    /// Extends the page list to the end of the block list, which must have grown.
    pub fn take_blocks(&mut self, view: &View, space: &AddressSpace) -> Result<()> {
        let (manager, va): (Manager, _) = (view.read(self.manager)?, self.manager.va);
        let control: BlockControl =
            view.read(place(Manager::block_control, va).to(manager.block_control))?;
        let (before, limit) = (
            self.blocks,
            manager
                .block_limit
                .min(manager.list_bytes / (PAGES_PER_BLOCK * 4))
                .min(u16::MAX.into()),
        );
        let rule = format_args!(
            "is {}, but must be above {before} and at most {limit}",
            control.total
        );
        place(BlockControl::total, manager.block_control).require(
            (before + 1..=limit).contains(&control.total),
            TilerTimeout,
            rule,
        )?;
        place(BlockControl::written, manager.block_control).require_value(
            control.written,
            control.total,
            TilerTimeout,
            "the total is",
        )?;
        for index in before..control.total {
            let entry = place(Manager::block_list, va)
                .to(manager.block_list)
                .element::<Block>(index);
            let block: Block = view.read(entry)?;
            let mut pages = (block.va()..block.va() + BLOCK_BYTES).step_by(PAGE_BYTES as usize);
            let mapped = pages.all(|page| {
                space
                    .span_at(GpuVa(page))
                    .is_some_and(|span| span.is_writable())
            });
            place(Block::first_page, entry.va).require(
                mapped,
                TilerTimeout,
                "names a block that the tiler cannot write",
            )?;
            view.write(
                place(Manager::page_list, va)
                    .to(manager.page_list)
                    .element::<u32>(index * PAGES_PER_BLOCK),
                block.pages(),
            )?;
        }
        self.blocks = control.total;
        let grown = manager.with_blocks(self.blocks);
        view.set(self.manager, Manager::block_count, grown.block_count)?;
        view.set(self.manager, Manager::page_count, grown.page_count)?;
        view.set(self.manager, Manager::last_page, grown.last_page)?;
        let control = place(Manager::block_control, va).to(manager.block_control);
        self.watches = Some((Watch::new(view, self.manager)?, Watch::new(view, control)?));
        Ok(())
    }
}

/// Before a buffer's first use, the GPU's own record of its slot must say what its manager says.
/// One left by an earlier buffer does not. Records of other slots do no harm.
pub fn check_descriptor(view: &View, descriptors: Pointer, manager: Pointer) -> Result<()> {
    let manager: Manager = view.read(manager)?;
    let at = descriptors.element::<Descriptor>(manager.slot);
    let (found, wanted): (Descriptor, _) = (view.read(at)?, Descriptor::of(&manager));
    [
        (Descriptor::page_list, found.page_list, wanted.page_list),
        (Descriptor::page_count, found.page_count, wanted.page_count),
    ]
    .into_iter()
    .try_for_each(|(field, found, wanted)| {
        place(field, at.va).require_value(
            found,
            wanted,
            NeverRuns,
            "a record that is not stale has the manager's",
        )
    })
}
