//! Reads a work item, and the register lists that its kick entry binds.

use russet_firmware_abi::Wire;
use russet_firmware_abi::a18pro::compute::{self, ComputeItem};
use russet_firmware_abi::a18pro::queue::{KickEntry, bound_address};
use russet_firmware_abi::a18pro::render::{self, FragmentItem, TilingItem};
use russet_firmware_abi::channel::Engine;
use russet_firmware_abi::queue::Kick;
use russet_firmware_abi::registers::{BACKGROUND, END_OF_TILE};

use crate::decode::List;
use crate::item::{Compute, Copied, Fragment, Item, Outputs, Part, Tiling};
use crate::mistake::{Result, place};
use crate::queue::Name;
use crate::translation::View;

/// Of a fragment item's lists, the one that has both programs of a partial render.
const RESUME_LIST: usize = 2;

pub const fn size_bytes(engine: Engine) -> usize {
    match engine {
        Engine::Tiling => TilingItem::SIZE,
        Engine::Fragment => FragmentItem::SIZE,
        Engine::Compute => ComputeItem::SIZE,
    }
}

pub fn read(view: &View, queue: Name, entry: &KickEntry, entry_va: u64) -> Result<Item> {
    let at = place(KickEntry::item, entry_va).to(entry.item);
    // The three kinds have these fields in common, at different offsets.
    macro_rules! common {
        ($kind:ident, $lists:expr) => {{
            let item = Copied::read::<$kind>(view, at)?;
            let context = item.check_item(
                view,
                [$kind::context, $kind::queue_id],
                $kind::job_state,
                queue.id,
            )?;
            let [times, user_times, stamps] =
                [$kind::times, $kind::user_times, $kind::stamps].map(|field| item.pointers(field));
            let stamp = item.get($kind::stamp);
            (
                item,
                context,
                Outputs {
                    times,
                    user_times,
                    stamps,
                    stamp,
                },
                $lists.len(),
            )
        }};
    }
    let (item, context, outputs, list_count) = match queue.engine {
        Engine::Tiling => common!(TilingItem, render::TILING_LISTS),
        Engine::Fragment => common!(FragmentItem, render::FRAGMENT_LISTS),
        Engine::Compute => common!(ComputeItem, compute::LISTS),
    };
    let bound = |binding: &u64| {
        List::read(
            view,
            place(KickEntry::register_lists, entry_va).to(bound_address(*binding)),
        )
    };
    let mut lists = entry.register_lists[..list_count]
        .iter()
        .map(bound)
        .collect::<Result<Vec<_>>>()?;
    let part = match queue.engine {
        Engine::Tiling => {
            let fragment = Kick {
                queue_id: item.get(TilingItem::fragment_queue_id) as u8,
                number: item.get(TilingItem::fragment_kick).into(),
            };
            Part::Tiling(Tiling {
                manager: item.pointer(TilingItem::vertex_buffer),
                scene: item.pointer(TilingItem::scene),
                fragment: (fragment, item.place(TilingItem::fragment_kick)),
            })
        }
        Engine::Fragment => Part::Fragment(Fragment {
            manager: item.pointer(FragmentItem::vertex_buffer),
            scene: item.pointer(FragmentItem::scene),
            samplers: item.get(FragmentItem::samplers),
            partial_background: lists[RESUME_LIST].program(BACKGROUND)?,
            partial_end_of_tile: lists[RESUME_LIST].program(END_OF_TILE)?,
            sample_bytes: None,
        }),
        Engine::Compute => Part::Compute(Compute {
            terminator: item.pointer(ComputeItem::terminator),
            samplers: item.get(ComputeItem::samplers),
            scratch: None,
        }),
    };
    Ok(Item {
        context,
        outputs,
        list: lists.swap_remove(0),
        part,
    })
}
