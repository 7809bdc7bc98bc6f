//! A bounded walk through a control stream in client memory.

use std::fmt::Debug;

use russet_memory::GpuVa;
use zerocopy::{FromBytes, IntoBytes};

use crate::fault::{Blame, Fault, Unit};
use crate::inspect::{BlockKind, Log};
use crate::job::Job;

/// Far more than any driver chains; a stream that goes on is a loop.
const MAX_LINKS: u32 = 1 << 20;
const MAX_CALL_DEPTH: usize = 8;
/// Reading the clock takes longer than most blocks do.
const BLOCKS_PER_CHECK: u8 = 32;

pub struct Stream<'a> {
    job: &'a Job<'a>,
    unit: Unit,
    block: GpuVa,
    cursor: GpuVa,
    returns: Vec<GpuVa>,
    links_left: u32,
    blocks: u8,
}

impl<'a> Stream<'a> {
    pub fn new(job: &'a Job<'a>, unit: Unit, start: GpuVa) -> Self {
        Self {
            job,
            unit,
            block: start,
            cursor: start,
            returns: Vec::new(),
            links_left: MAX_LINKS,
            blocks: 0,
        }
    }

    /// Reads the first word of the next block, which later faults then name.
    pub fn begin_block(&mut self) -> Result<u32, Fault> {
        self.block = self.cursor;
        if self.blocks == 0 {
            self.job.check_time(self.unit, self.block)?;
        }
        self.blocks = (self.blocks + 1) % BLOCKS_PER_CHECK;
        self.inspect(|log| log.begin_block(self.unit, self.block))
            .transpose()?;
        self.read()
    }

    #[inline(always)]
    pub fn inspect<T>(&self, hook: impl FnOnce(&mut Log) -> T) -> Option<T> {
        self.job.inspect(hook)
    }

    /// Tells an inspection what the current block is, once all of it has been read.
    #[inline(always)]
    pub fn mark(&self, kind: BlockKind) {
        self.inspect(|log| log.mark_block(kind, self.cursor));
    }

    /// Tells an inspection of words of the current block.
    #[inline(always)]
    pub fn note(&self, words: &dyn Debug) {
        self.inspect(|log| log.note_words(words));
    }

    /// Tells an inspection of what the current block leads to.
    #[inline(always)]
    pub fn note_at(&self, name: &str, at: GpuVa, value: &dyn Debug) {
        self.inspect(|log| log.note(name, at, value));
    }

    pub fn block(&self) -> GpuVa {
        self.block
    }

    pub fn read<T: FromBytes + IntoBytes>(&mut self) -> Result<T, Fault> {
        let value = self.read_at(self.cursor)?;
        self.cursor = self.cursor + size_of::<T>() as u64;
        Ok(value)
    }

    /// Fills `words` with what comes next, as far as that is mapped, and stays in place.
    pub fn peek(&self, words: &mut [u32]) {
        self.job
            .memory
            .read_available(self.cursor, words.as_mut_bytes());
    }

    /// Moves past words that were peeked at, which must be mapped.
    pub fn skip_words(&mut self, count: usize) -> Result<(), Fault> {
        if count > 0 {
            self.cursor = self.cursor + (size_of::<u32>() * (count - 1)) as u64;
            self.read::<u32>()?;
        }
        Ok(())
    }

    /// Reads a word that is only there if its flag is set.
    pub fn read_if<T: FromBytes + IntoBytes>(&mut self, present: bool) -> Result<Option<T>, Fault> {
        present.then(|| self.read()).transpose()
    }

    /// Reads something that the current block points at.
    pub fn read_at<T: FromBytes + IntoBytes>(&self, va: GpuVa) -> Result<T, Fault> {
        self.job.memory.read(va).blame(self.unit, self.block)
    }

    pub fn read_words_at(&self, va: GpuVa, words: &mut [u32]) -> Result<(), Fault> {
        self.job
            .memory
            .read_bytes(va, words.as_mut_bytes())
            .blame(self.unit, self.block)
    }

    /// Skips the padding that makes the current block a multiple of `bytes` long.
    pub fn pad_block(&mut self, bytes: u64) {
        self.cursor = self.block
            + self
                .cursor
                .0
                .wrapping_sub(self.block.0)
                .next_multiple_of(bytes);
    }

    /// Continues at `target`, until [`Self::return_from_link`] if `with_return` is set.
    pub fn link(&mut self, target: GpuVa, with_return: bool) -> Result<(), Fault> {
        self.mark(BlockKind::Link);
        let looping = || self.fault(format!("loops: it has followed {MAX_LINKS} links"));
        self.links_left = self.links_left.checked_sub(1).ok_or_else(looping)?;
        if with_return {
            if self.returns.len() == MAX_CALL_DEPTH {
                return Err(self.fault(format!("nests links more than {MAX_CALL_DEPTH} deep")));
            }
            self.returns.push(self.cursor);
        }
        self.cursor = target;
        Ok(())
    }

    pub fn return_from_link(&mut self) -> Result<(), Fault> {
        self.mark(BlockKind::Link);
        self.cursor = self
            .returns
            .pop()
            .ok_or_else(|| self.fault("returns from no link"))?;
        Ok(())
    }

    /// A fault of the current block. The words follow "the stream at ADDRESS".
    pub fn fault(&self, words: impl Into<String>) -> Fault {
        Fault::rule(self.unit, self.block, words)
    }
}
