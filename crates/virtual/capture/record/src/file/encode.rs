//! Turns a run's description and its submissions into payloads.

use std::collections::HashMap;
use std::sync::Arc;

use russet_memory::Access;
use zerocopy::IntoBytes;

use super::wire::Output;
use super::{
    BINDING_SINGLE_PAGE, BINDING_WRITABLE, BLOCKS, INFO_FIXED_VERTEX_BUFFER, INFO_LENIENT, item,
};
use crate::limits::{ARGUMENTS, COMMANDS, LIVE_PAGES, RECORD_BYTES};
use crate::{
    BufferId, BusEvent, Command, Info, Page, Result, Snapshot, Submission, Work, differing_pages,
};

pub fn info(info: &Info) -> Vec<u8> {
    let mut out = Output::default();
    let program = &info.program[..info.program.len().min(ARGUMENTS.most as usize)];
    out.u32(info.chip.params().chip_id)
        .u8(flag(info.lenient, INFO_LENIENT)
            | flag(info.vertex_buffer_bytes.is_some(), INFO_FIXED_VERTEX_BUFFER))
        .u64(info.vertex_buffer_bytes.unwrap_or(0))
        .text(&info.driver)
        .u32(program.len() as u32);
    program.iter().for_each(|argument| _ = out.text(argument));
    out.0
}

fn flag(set: bool, bit: u8) -> u8 {
    if set { bit } else { 0 }
}

/// Numbers pages from 1, in the order of the file.
#[derive(Default)]
pub struct PageNumbers {
    by_hash: HashMap<u128, u32>,
    pub count: u32,
    /// Those that have a number, and must be written before it is used.
    pub unwritten: Vec<Page>,
}

impl PageNumbers {
    pub fn add(&mut self, hash: u128) -> u32 {
        self.count += 1;
        self.by_hash.insert(hash, self.count);
        self.count
    }

    fn of(&mut self, page: Option<&Page>) -> u32 {
        let Some(page) = page else { return 0 };
        self.by_hash.get(&page.hash).copied().unwrap_or_else(|| {
            self.unwritten.push(page.clone());
            self.add(page.hash)
        })
    }
}

/// `memory` is what the file says of the process so far, and is brought up to date.
pub fn submission(
    process: u32,
    submission: &Submission,
    memory: &mut Snapshot,
    numbers: &mut PageNumbers,
) -> Result<Vec<u8>> {
    COMMANDS.check(submission.commands.len())?;
    let mut encoder = Encoder {
        out: Output::default(),
        numbers,
    };
    for command in &submission.commands {
        let buffers = command.memory.buffers.values();
        LIVE_PAGES.check(buffers.map(|buffer| buffer.pages.len()).sum::<usize>())?;
        encoder.changes(memory, &command.memory);
        encoder.command(command);
        *memory = command.after();
    }
    let items = encoder.out.0;
    RECORD_BYTES.check(items.len())?;
    let mut out = Output::default();
    out.u32(process)
        .u64(submission.number)
        .u64(submission.frame)
        .u32(items.len() as u32);
    out.0.extend(lz4_flex::block::compress(&items));
    Ok(out.0)
}

struct Encoder<'a> {
    out: Output,
    numbers: &'a mut PageNumbers,
}

impl Encoder<'_> {
    fn changes(&mut self, from: &Snapshot, to: &Snapshot) {
        if from.kernel_range != to.kernel_range {
            self.out
                .u8(item::KERNEL_RANGE)
                .u64(to.kernel_range.start)
                .u64(to.kernel_range.end);
        }
        let size_in =
            |snapshot: &Snapshot, id| snapshot.buffers.get(&id).map(|buffer| buffer.size_bytes);
        let stays = |id| size_in(from, id) == size_in(to, id);
        for (va, binding) in from.bindings.iter() {
            if to.bindings.get(va) != Some(binding) || !stays(binding.buffer) {
                self.out.u8(item::UNBIND).u64(va.0);
            }
        }
        for id in from.buffers.keys().filter(|id| !stays(**id)) {
            self.out.u8(item::FREE).u32(id.0);
        }
        let empty = Arc::default();
        for (&id, buffer) in to.buffers.iter() {
            let before = from.buffers.get(&id).filter(|_| stays(id));
            if before.is_none() {
                self.out.u8(item::CREATE).u32(id.0).u64(buffer.size_bytes);
            }
            for (index, page) in
                differing_pages(before.map_or(&empty, |before| &before.pages), &buffer.pages)
            {
                self.page(item::INPUT, id, index, page);
            }
        }
        for (va, binding) in to.bindings.iter() {
            if from.bindings.get(va) != Some(binding) || !stays(binding.buffer) {
                let flags = flag(binding.access == Access::ReadWrite, BINDING_WRITABLE)
                    | flag(binding.single_page, BINDING_SINGLE_PAGE);
                self.out.u8(item::BIND).u64(va.0).u64(binding.size_bytes);
                self.out
                    .u32(binding.buffer.0)
                    .u64(binding.offset_bytes)
                    .u8(flags);
            }
        }
    }

    fn command(&mut self, command: &Command) {
        let (item, bytes) = match &command.work {
            Work::Render(render) => (item::RENDER, render.as_bytes()),
            Work::Compute(compute) => (item::COMPUTE, compute.as_bytes()),
        };
        self.out.u8(item).u64(command.usc_base.0).bytes(bytes);
        command.bus.iter().for_each(|event| self.event(event));
        for write in &command.results {
            self.page(item::RESULT, write.buffer, write.index, write.page.as_ref());
        }
        if let Some(fault) = &command.fault {
            self.out.u8(item::FAULT).text(fault);
        }
    }

    fn page(&mut self, item: u8, buffer: BufferId, index: u32, page: Option<&Page>) {
        self.out
            .u8(item)
            .u32(buffer.0)
            .u32(index)
            .u32(self.numbers.of(page));
    }

    fn event(&mut self, event: &BusEvent) {
        let out = &mut self.out;
        let number = |block| BLOCKS.iter().take_while(|known| **known != block).count() as u8;
        match *event {
            BusEvent::Allocate { at, size_bytes } => {
                out.u8(item::ALLOCATE).u64(at.0).u64(size_bytes)
            }
            BusEvent::Attach { at, buffer } => out.u8(item::ATTACH).u64(at.0).u32(buffer.0),
            BusEvent::Detach { at } => out.u8(item::DETACH).u64(at.0),
            BusEvent::Write { at, ref bytes } => out.u8(item::WRITE).u64(at.0).bytes(bytes),
            BusEvent::WriteRegister {
                block,
                offset,
                value,
            } => out
                .u8(item::WRITE_REGISTER)
                .u8(number(block))
                .u32(offset)
                .u64(value),
            BusEvent::ReadRegister {
                block,
                offset,
                value,
            } => out
                .u8(item::READ_REGISTER)
                .u8(number(block))
                .u32(offset)
                .u64(value),
            BusEvent::Invalidate {
                context,
                va,
                size_bytes,
            } => out.u8(item::INVALIDATE).u8(context).u64(va).u64(size_bytes),
            BusEvent::Run => out.u8(item::RUN),
            BusEvent::Interrupt => out.u8(item::INTERRUPT),
            BusEvent::Idle => out.u8(item::IDLE),
        };
    }
}
