//! Turns payloads back into a run's description and its submissions, and checks all that they say.

use std::collections::HashMap;
use std::sync::Arc;

use russet_firmware_abi::uat::Physical;
use russet_memory::{Access, GpuVa, PAGE_BYTES};
use russet_uapi::Chip;
use zerocopy::FromBytes;

use super::wire::Input;
use super::{
    BINDING_SINGLE_PAGE, BINDING_WRITABLE, BLOCKS, INFO_FIXED_VERTEX_BUFFER, INFO_LENIENT, item,
};
use crate::limits::*;
use crate::{
    Binding, Buffer, BufferId, BusEvent, Command, Info, Page, PageWrite, Result, Snapshot,
    Submission, Work,
};

pub fn info(input: &mut Input) -> Result<Info> {
    let chip_id = input.u32()?;
    let chip = Chip::ALL
        .into_iter()
        .find(|chip| chip.params().chip_id == chip_id);
    let chip = chip.ok_or_else(|| input.corrupt("names a chip that this Russet does not know"))?;
    let (flags, vertex_buffer_bytes, driver, count) =
        (input.u8()?, input.u64()?, input.text()?, input.u32()?);
    ARGUMENTS.check(count)?;
    Ok(Info {
        chip,
        lenient: flags & INFO_LENIENT != 0,
        vertex_buffer_bytes: (flags & INFO_FIXED_VERTEX_BUFFER != 0).then_some(vertex_buffer_bytes),
        driver,
        program: (0..count).map(|_| input.text()).collect::<Result<_>>()?,
    })
}

/// Follows the memory of every process through the submissions, in the order of the file.
#[derive(Default)]
pub struct Decoder {
    processes: HashMap<u32, Process>,
    live: Live,
    /// Gives commands no memory. Nothing is shared then, so no change has to copy anything.
    only_checks: bool,
}

#[derive(Default)]
struct Process {
    memory: Snapshot,
    binding_counts: HashMap<BufferId, u32>,
}

/// Summed over the processes.
#[derive(Default)]
struct Live {
    buffers: usize,
    bindings: usize,
    pages: usize,
}

/// Finds a stored page by its number.
pub type PageFinder<'a> = &'a dyn Fn(u32) -> Option<Page>;

impl Decoder {
    pub fn only_checking() -> Self {
        Self {
            only_checks: true,
            ..Self::default()
        }
    }

    pub fn submission(&mut self, input: &mut Input, pages: PageFinder) -> Result<Submission> {
        let mut submission = Submission {
            process: input.u32()?,
            number: input.u64()?,
            frame: input.u64()?,
            ..Submission::default()
        };
        let items = unpack(input)?;
        let mut items = Items {
            input: Input {
                rest: &items,
                at: input.at,
            },
            process: self.processes.entry(submission.process).or_default(),
            live: &mut self.live,
            pages,
        };
        let (commands, mut results, mut events) = (&mut submission.commands, 0, 0);
        while !items.input.rest.is_empty() {
            let item = items.input.u8()?;
            if items.change(item)? {
                continue;
            }
            if let Some((usc_base, work)) = items.work(item)? {
                let memory = if self.only_checks {
                    Snapshot::default()
                } else {
                    items.process.memory.clone()
                };
                commands.push(Command::new(work, usc_base, memory));
                COMMANDS.check(commands.len())?;
                continue;
            }
            let command = commands.last_mut().ok_or_else(|| {
                items
                    .input
                    .corrupt("has an item that belongs to no command")
            })?;
            match item {
                item::RESULT => {
                    results += 1;
                    RESULTS.check(results)?;
                    command.results.push(items.write()?);
                }
                item::FAULT => command.fault = Some(items.input.text()?),
                _ => {
                    events += 1;
                    BUS_EVENTS.check(events)?;
                    command.bus.push(event(item, &mut items.input)?);
                }
            }
        }
        Ok(submission)
    }

    /// Forgets a process that submits no more.
    pub fn end(&mut self, process: u32) {
        if let Some(Process { memory, .. }) = self.processes.remove(&process) {
            self.live.buffers -= memory.buffers.len();
            self.live.bindings -= memory.bindings.len();
            self.live.pages -= memory
                .buffers
                .values()
                .map(|buffer| buffer.pages.len())
                .sum::<usize>();
        }
    }
}

fn unpack(input: &mut Input) -> Result<Vec<u8>> {
    let size_bytes = input.u32()? as usize;
    RECORD_BYTES.check(size_bytes)?;
    let mut items = vec![0; size_bytes];
    let unpacked = lz4_flex::block::decompress_into(input.rest, &mut items);
    input.require(unpacked.ok() == Some(size_bytes), "cannot be decompressed")?;
    Ok(items)
}

struct Items<'a> {
    input: Input<'a>,
    process: &'a mut Process,
    live: &'a mut Live,
    pages: PageFinder<'a>,
}

impl Items<'_> {
    /// Applies a change to memory, or says that the item is not one.
    fn change(&mut self, item: u8) -> Result<bool> {
        match item {
            item::CREATE => self.create()?,
            item::FREE => self.free()?,
            item::BIND => self.bind()?,
            item::UNBIND => self.unbind()?,
            item::INPUT => _ = self.write()?,
            item::KERNEL_RANGE => {
                self.process.memory.kernel_range = self.input.u64()?..self.input.u64()?
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn work(&mut self, item: u8) -> Result<Option<(GpuVa, Work)>> {
        if ![item::RENDER, item::COMPUTE].contains(&item) {
            return Ok(None);
        }
        let (usc_base, bytes) = (GpuVa(self.input.u64()?), self.input.bytes()?);
        let work = match item {
            item::RENDER => FromBytes::read_from_bytes(bytes)
                .ok()
                .map(Box::new)
                .map(Work::Render),
            _ => FromBytes::read_from_bytes(bytes).ok().map(Work::Compute),
        };
        let work = work.ok_or_else(|| self.input.corrupt("has a command of the wrong size"))?;
        Ok(Some((usc_base, work)))
    }

    fn create(&mut self) -> Result<()> {
        let (id, size_bytes) = (BufferId(self.input.u32()?), self.input.u64()?);
        BUFFER_BYTES.check(size_bytes)?;
        self.input.require(
            size_bytes > 0 && size_bytes.is_multiple_of(PAGE_BYTES),
            "has a buffer that is not whole pages",
        )?;
        let buffer = Buffer {
            size_bytes,
            ..Buffer::default()
        };
        let earlier = Arc::make_mut(&mut self.process.memory.buffers).insert(id, buffer);
        self.input
            .require(earlier.is_none(), "creates a buffer twice")?;
        self.live.buffers += 1;
        LIVE_BUFFERS.check(self.live.buffers)
    }

    fn free(&mut self) -> Result<()> {
        let (id, buffer) = self.buffer()?;
        let bindings = self.process.binding_counts.remove(&id).unwrap_or(0);
        self.input
            .require(bindings == 0, "frees a buffer that is bound")?;
        Arc::make_mut(&mut self.process.memory.buffers).remove(&id);
        self.live.buffers -= 1;
        self.live.pages -= buffer.pages.len();
        Ok(())
    }

    fn bind(&mut self) -> Result<()> {
        let (va, size_bytes) = (self.input.u64()?, self.input.u64()?);
        let ((id, buffer), offset_bytes, flags) =
            (self.buffer()?, self.input.u64()?, self.input.u8()?);
        let binding = Binding {
            size_bytes,
            buffer: id,
            offset_bytes,
            access: if flags & BINDING_WRITABLE != 0 {
                Access::ReadWrite
            } else {
                Access::ReadOnly
            },
            single_page: flags & BINDING_SINGLE_PAGE != 0,
        };
        let aligned = size_bytes > 0 && (va | size_bytes | offset_bytes).is_multiple_of(PAGE_BYTES);
        let inside = offset_bytes
            .checked_add(binding.shown_bytes())
            .is_some_and(|end| end <= buffer.size_bytes);
        self.input.require(
            aligned && inside,
            "binds what is not whole pages of a buffer",
        )?;
        let bindings = Arc::make_mut(&mut self.process.memory.bindings);
        let is_free = va.checked_add(size_bytes).is_some_and(|end| {
            let below = bindings.range(..GpuVa(end)).next_back();
            below.is_none_or(|(start, other)| start.0 + other.size_bytes <= va)
        });
        self.input
            .require(is_free, "binds addresses that are not free")?;
        bindings.insert(GpuVa(va), binding);
        *self.process.binding_counts.entry(id).or_default() += 1;
        self.live.bindings += 1;
        LIVE_BINDINGS.check(self.live.bindings)
    }

    fn unbind(&mut self) -> Result<()> {
        let binding =
            Arc::make_mut(&mut self.process.memory.bindings).remove(&GpuVa(self.input.u64()?));
        let binding = binding.ok_or_else(|| self.input.corrupt("unbinds what is not bound"))?;
        self.process
            .binding_counts
            .entry(binding.buffer)
            .and_modify(|count| *count -= 1);
        self.live.bindings -= 1;
        Ok(())
    }

    fn write(&mut self) -> Result<PageWrite> {
        let (buffer, Buffer { size_bytes, .. }) = self.buffer()?;
        let index = self.input.u32()?;
        self.input.require(
            u64::from(index) < size_bytes / PAGE_BYTES,
            "writes past the end of a buffer",
        )?;
        let page = match self.input.u32()? {
            0 => None,
            number => Some(
                (self.pages)(number)
                    .ok_or_else(|| self.input.corrupt("names a page that is not stored"))?,
            ),
        };
        self.live.pages += usize::from(page.is_some());
        self.live.pages -= usize::from(self.process.memory.page(buffer, index).is_some());
        LIVE_PAGES.check(self.live.pages)?;
        let write = PageWrite {
            buffer,
            index,
            page,
        };
        self.process.memory.apply(&write);
        Ok(write)
    }

    fn buffer(&mut self) -> Result<(BufferId, Buffer)> {
        let id = BufferId(self.input.u32()?);
        let buffer = self.process.memory.buffers.get(&id).cloned();
        Ok((
            id,
            buffer.ok_or_else(|| self.input.corrupt("names a buffer that does not exist"))?,
        ))
    }
}

fn event(item: u8, input: &mut Input) -> Result<BusEvent> {
    let block = |input: &mut Input| {
        let block = BLOCKS.get(usize::from(input.u8()?)).copied();
        block.ok_or_else(|| input.corrupt("names an unknown block of registers"))
    };
    let at = |input: &mut Input| input.u64().map(Physical);
    Ok(match item {
        item::ALLOCATE => BusEvent::Allocate {
            at: at(input)?,
            size_bytes: input.u64()?,
        },
        item::ATTACH => BusEvent::Attach {
            at: at(input)?,
            buffer: BufferId(input.u32()?),
        },
        item::DETACH => BusEvent::Detach { at: at(input)? },
        item::WRITE => BusEvent::Write {
            at: at(input)?,
            bytes: input.bytes()?.to_vec(),
        },
        item::WRITE_REGISTER => BusEvent::WriteRegister {
            block: block(input)?,
            offset: input.u32()?,
            value: input.u64()?,
        },
        item::READ_REGISTER => BusEvent::ReadRegister {
            block: block(input)?,
            offset: input.u32()?,
            value: input.u64()?,
        },
        item::INVALIDATE => BusEvent::Invalidate {
            context: input.u8()?,
            va: input.u64()?,
            size_bytes: input.u64()?,
        },
        item::RUN => BusEvent::Run,
        item::INTERRUPT => BusEvent::Interrupt,
        item::IDLE => BusEvent::Idle,
        _ => return Err(input.corrupt("has an item of an unknown kind")),
    })
}
