//! The state of one SIMD group. Keep one for each worker and reuse it: starting costs no allocation.

use fearless_simd::Simd;
use russet_lanes::{BlockId, LaneMask, Lanes, OUTPUT_WORDS, Operand, Slot};

use crate::Executable;
use crate::watchdog::Watchdog;

#[derive(Default)]
pub struct Group {
    /// The program's slots, then whatever the engine needs.
    pub(crate) frame: Vec<Lanes>,
    pub(crate) storage: Storage,
    pub(crate) watchdog: Watchdog,
    pub(crate) interface_instructions: u64,
    /// Where to go on; `None` once the program has stopped.
    pub(crate) resume: Option<BlockId>,
}

/// The part of a group that effects work on.
#[derive(Default)]
pub(crate) struct Storage {
    /// The lanes that hold a thread.
    pub threads: LaneMask,
    /// Word n of every lane's private frame.
    pub private: Vec<Lanes>,
    outputs: Vec<Lanes>,
    /// A bit for each output that this run has written.
    written: [u64; OUTPUT_WORDS / 64],
}

impl Storage {
    fn is_written(&self, index: usize) -> bool {
        self.written
            .get(index / 64)
            .is_some_and(|word| word >> (index % 64) & 1 != 0)
    }

    #[inline(always)]
    pub fn store_output<S: Simd>(
        &mut self,
        simd: S,
        index: usize,
        mask: LaneMask,
        data: Operand,
    ) -> Option<()> {
        let was_written = self.is_written(index);
        *self.written.get_mut(index / 64)? |= 1 << (index % 64);
        if self.outputs.len() <= index {
            self.outputs.resize(index + 1, Lanes::ZERO);
        }
        if !was_written && mask != LaneMask::MAX {
            self.outputs[index] = Lanes::ZERO;
        }
        crate::effects::merge(simd, mask, data, &mut self.outputs[index]);
        Some(())
    }
}

impl Group {
    /// Readies the group to run a program from its start, with a thread in each lane of `threads`.
    #[inline]
    pub fn start(&mut self, executable: &Executable, threads: LaneMask, private_bytes: usize) {
        if self.frame.len() < executable.frame_size() {
            self.frame.resize(executable.frame_size(), Lanes::ZERO);
        }
        for &(slot, word) in executable.program().initial() {
            self.frame[slot.index()] = Lanes::splat(word);
        }
        self.storage.threads = threads;
        self.storage.written = Default::default();
        let private_bytes = private_bytes.max(executable.program().private_bytes());
        self.storage.private.clear();
        self.storage
            .private
            .resize(private_bytes.div_ceil(4), Lanes::ZERO);
        self.watchdog.restart();
        self.resume = Some(BlockId::ENTRY);
    }

    /// A slot from [`russet_lanes::Program::inputs`]. Fill it after every start.
    #[inline]
    pub fn input_mut(&mut self, slot: Slot) -> &mut Lanes {
        &mut self.frame[slot.index()]
    }

    /// A word of the vertex outputs; zero where the program did not write it.
    #[inline]
    pub fn output(&self, index: usize) -> &Lanes {
        if self.storage.is_written(index) {
            &self.storage.outputs[index]
        } else {
            &Lanes::ZERO
        }
    }

    /// The machine instructions executed since the last call, counted once for the whole group.
    #[inline]
    pub fn take_instructions(&mut self) -> u64 {
        self.watchdog.take_instructions()
    }

    /// The same for those that [`russet_lanes::Builder::interface_instruction`] named.
    #[inline]
    pub fn take_interface_instructions(&mut self) -> u64 {
        std::mem::take(&mut self.interface_instructions)
    }
}
