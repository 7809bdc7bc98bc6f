//! Reads a work item, its microsequence, and the register list that this starts the engine with.

use russet_firmware_abi::channel::Engine;
use russet_firmware_abi::m4::compute::ComputeItem;
use russet_firmware_abi::m4::microsequence::*;
use russet_firmware_abi::m4::render::{FragmentItem, TilingItem};
use russet_firmware_abi::queue::{Kick, STAMP_SHIFT};
use russet_firmware_abi::registers::{RegisterList, Samplers, listed};
use russet_firmware_abi::{Field, Wire};
use russet_uapi::asahi::BgEot;

use super::microsequence;
use crate::decode::List;
use crate::initdata::Initdata;
use crate::item::{Compute, Copied, Fragment, Item, Outputs, Part, Tiling};
use crate::mistake::Symptom::NeverRuns;
use crate::mistake::{Result, place};
use crate::queue::Name;
use crate::translation::{Pointer, View};

const ITEM_HAS: &str = "the item has";

/// The size leaves out what the host keeps after an item.
pub const fn stamp_and_size(engine: Engine) -> (Field<u32>, usize) {
    match engine {
        Engine::Tiling => (TilingItem::stamp, TilingItem::SIZE),
        Engine::Fragment => (FragmentItem::stamp, FragmentItem::SIZE),
        Engine::Compute => (ComputeItem::stamp, ComputeItem::user_times.0.offset),
    }
}

pub fn read(view: &View, initdata: &Initdata, queue: Name, at: Pointer) -> Result<Item> {
    // The three kinds have these fields in common, at different offsets.
    macro_rules! common {
        ($kind:ident, $start:ident, $finish:ident, $opcodes:expr, $part:expr) => {{
            let item = Copied::read::<$kind>(view, at)?;
            let context = item.check_item(
                view,
                [$kind::context, $kind::queue_id],
                $kind::job_state,
                queue.id,
            )?;
            let size = (
                item.get($kind::microsequence_bytes),
                item.place($kind::microsequence_bytes),
            );
            let steps = microsequence::read::<$start, $finish>(
                view,
                item.pointer($kind::microsequence),
                size,
                $opcodes,
            )?;
            let (start, finish) = (&steps.start, &steps.finish);
            let (stamps, stamp) = (item.pointers($kind::stamps), item.get($kind::stamp));
            start.require($start::queue, queue.record, "the channel slot has")?;
            start.require($start::queue_id, queue.id, "the channel slot has")?;
            start.require($start::context, context.0, ITEM_HAS)?;
            start.require($start::pool, item.get($kind::pool), ITEM_HAS)?;
            finish.require($finish::context, context.0, ITEM_HAS)?;
            finish.require($finish::stamp, stamps[1].va, ITEM_HAS)?;
            finish.require($finish::stamp_value, stamp, ITEM_HAS)?;
            finish.require(
                $finish::restart,
                restart::<$start>(),
                "the start step lies at",
            )?;
            Item {
                context,
                outputs: Outputs {
                    times: steps.times,
                    user_times: steps.user_times,
                    stamps,
                    stamp,
                },
                list: list(view, start.pointer($start::registers))?,
                part: $part(&item, start)?,
            }
        }};
    }
    use opcode::*;
    let tiling = |item: &Copied, start: &Copied| tiling(initdata, item, start);
    Ok(match queue.engine {
        Engine::Tiling => common!(
            TilingItem,
            StartTiling,
            FinishTiling,
            [START_TILING, FINISH_TILING],
            tiling
        ),
        Engine::Fragment => common!(
            FragmentItem,
            StartFragment,
            FinishFragment,
            [START_FRAGMENT, FINISH_FRAGMENT],
            fragment
        ),
        Engine::Compute => common!(
            ComputeItem,
            StartCompute,
            FinishCompute,
            [START_COMPUTE, FINISH_COMPUTE],
            compute
        ),
    })
}

/// The firmware finds the list in the item, and has the GPU read it through context 0.
fn list(view: &View, at: Pointer) -> Result<List> {
    let bytes = view.bytes(at, RegisterList::SIZE)?;
    let alias = place(RegisterList::alias, at.va).to(RegisterList::alias.get(&bytes));
    let list = List::read(view, alias)?;
    let is_same = listed(&bytes).eq(list.writes.iter().copied());
    alias.from.require(
        is_same,
        NeverRuns,
        "must be a second mapping of this very list",
    )?;
    Ok(list)
}

fn compute(item: &Copied, start: &Copied) -> Result<Part> {
    let count = item.get(ComputeItem::sampler_count);
    let heap = if count == 0 {
        0
    } else {
        item.get(ComputeItem::sampler_heap)
    };
    Ok(Part::Compute(Compute {
        terminator: item.pointer(ComputeItem::terminator),
        samplers: Samplers::new(heap, count),
        scratch: Some(
            start
                .place(StartCompute::scratch)
                .to(start.get(StartCompute::scratch)[0]),
        ),
    }))
}

fn tiling(initdata: &Initdata, item: &Copied, start: &Copied) -> Result<Part> {
    let (manager, scene) = (
        item.pointer(TilingItem::vertex_buffer),
        item.pointer(TilingItem::scene),
    );
    start.require(StartTiling::vertex_buffer, manager.va, ITEM_HAS)?;
    start.require(StartTiling::scene, scene.va, ITEM_HAS)?;
    let is_open = initdata.vertex_buffers.get(&item.get(TilingItem::slot)) == Some(&manager.va);
    manager.from.require(
        is_open,
        NeverRuns,
        "names a buffer that no command has opened in the item's slot",
    )?;
    let fragment = Kick {
        queue_id: item.get(TilingItem::fragment_queue_id) as u8,
        number: (item.get(TilingItem::fragment_stamp) >> STAMP_SHIFT).into(),
    };
    Ok(Part::Tiling(Tiling {
        manager,
        scene,
        fragment: (fragment, item.place(TilingItem::fragment_stamp)),
    }))
}

fn fragment(item: &Copied, start: &Copied) -> Result<Part> {
    let (scene, background) = (
        item.pointer(FragmentItem::scene),
        item.get(FragmentItem::partial_background),
    );
    start.require(StartFragment::scene, scene.va, ITEM_HAS)?;
    Ok(Part::Fragment(Fragment {
        manager: item.pointer(FragmentItem::vertex_buffer),
        scene,
        samplers: item.get(FragmentItem::samplers),
        partial_background: BgEot {
            usc: background.address as u32,
            rsrc_spec: background.resources as u32,
        },
        partial_end_of_tile: BgEot {
            usc: item.get(FragmentItem::partial_end_of_tile) as u32,
            rsrc_spec: item.get(FragmentItem::partial_end_of_tile_resources),
        },
        sample_bytes: Some(item.get(FragmentItem::sample_bytes).into()),
    }))
}
