//! Reads a queue's commands: barriers, the opening of a vertex buffer, and work items.
//!
//! An item's stamp numbers it, and a barrier becomes a wait for the item that writes its stamp.

use russet_firmware_abi::m4::queue::{Barrier, OpenVertexBuffer};
use russet_firmware_abi::queue::{Kick, STAMP_SHIFT, tag};
use russet_firmware_abi::vertex_buffer::Manager;

use super::items;
use crate::initdata::Initdata;
use crate::mistake::Symptom::Silence;
use crate::mistake::{Result, place};
use crate::queue::{Arrival, Name, Reader, Wait, lead};
use crate::translation::{Pointer, View};

pub struct Commands {
    queue: Name,
    /// For the next item.
    waits: Vec<Wait>,
    latest_stamp: Option<u32>,
}

fn number(stamp: u32) -> u64 {
    (stamp >> STAMP_SHIFT).into()
}

impl Reader for Commands {
    fn take(
        &mut self,
        view: &View,
        initdata: &mut Initdata,
        command: Pointer,
        tag: u32,
    ) -> Result<Option<Arrival>> {
        match tag {
            tag::BARRIER => self.barrier(view, command)?,
            tag::OPEN_VERTEX_BUFFER => open_vertex_buffer(view, initdata, command)?,
            _ => {
                self.queue.require_item(command, tag)?;
                return self.item(view, initdata, command).map(Some);
            }
        }
        Ok(None)
    }
}

impl Commands {
    pub fn new(queue: Name) -> Self {
        Self {
            queue,
            waits: Vec::new(),
            latest_stamp: None,
        }
    }

    fn barrier(&mut self, view: &View, at: Pointer) -> Result<()> {
        let barrier: Barrier = view.read(at)?;
        let [word, second] = barrier
            .stamps
            .map(|va| place(Barrier::stamps, at.va).to(va));
        word.from
            .require_value(second.va, word.va, Silence, "the first of the two is")?;
        let kick = Kick {
            queue_id: barrier.queue_id as u8,
            number: number(barrier.value),
        };
        if lead(number(view.read(word)?), kick.number) < 0 {
            self.waits.push(Wait {
                kick,
                stamp: Some(word),
            });
        }
        Ok(())
    }

    fn item(&mut self, view: &View, initdata: &Initdata, at: Pointer) -> Result<Arrival> {
        let (field, size_bytes) = items::stamp_and_size(self.queue.engine);
        let stamp = view.get(at, field)?;
        if let Some(latest) = self.latest_stamp.replace(stamp) {
            let next = latest.wrapping_add(1 << STAMP_SHIFT);
            place(field, at.va).require_value(
                stamp,
                next,
                Silence,
                "a queue's stamps rise by 0x100, and the next is",
            )?;
        }
        Ok(Arrival {
            number: number(stamp),
            after: std::mem::take(&mut self.waits),
            at,
            size_bytes,
            item: items::read(view, initdata, self.queue, at),
        })
    }
}

fn open_vertex_buffer(view: &View, initdata: &mut Initdata, at: Pointer) -> Result<()> {
    let open: OpenVertexBuffer = view.read(at)?;
    let manager: Manager = view.read(place(OpenVertexBuffer::manager, at.va).to(open.manager))?;
    place(OpenVertexBuffer::slot, at.va).require_value(
        open.slot,
        manager.slot,
        Silence,
        "the manager has",
    )?;
    place(OpenVertexBuffer::blocks, at.va).require_value(
        open.blocks,
        manager.block_count,
        Silence,
        "the manager has",
    )?;
    initdata.vertex_buffers.insert(open.slot, open.manager);
    Ok(())
}
