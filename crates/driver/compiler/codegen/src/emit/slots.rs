//! The six completion slots, and what is in flight on each.
//!
//! The hardware has no interlock: a read, or a second write, of a place that a slot still guards
//! needs a wait for that slot. Nothing stays in flight across control flow, so the state is local
//! to a block. Slots are numbered from 1, and bit `n - 1` of a mask names slot `n`.

use russet_isa::apple9::SLOTS;

use crate::mir::{File, Operand};

/// The slot of exports, special registers and atomics. Nothing that has a choice takes it.
pub const EXPORT_SLOT: u8 = 1;
/// The slot of loads from shared memory and of indexed loads from the frame.
pub const LOCAL_SLOT: u8 = 6;
/// The most operations that the tested driver leaves in flight on one slot.
const MAX_IN_FLIGHT: u8 = 8;

pub const fn mask_of(slot: u8) -> u8 {
    1 << (slot - 1)
}

/// A set of registers, export words and frame words. Frame words 128 apart share a bit.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Places {
    registers: u128,
    exports: u128,
    frame: u128,
}

impl Places {
    pub const NONE: Self = Self {
        registers: 0,
        exports: 0,
        frame: 0,
    };
    pub const WHOLE_FRAME: Self = Self {
        frame: u128::MAX,
        ..Self::NONE
    };

    pub fn of<'a>(operands: impl IntoIterator<Item = &'a Operand>) -> Self {
        let mut places = Self::NONE;
        for operand in operands {
            let set = match operand.file {
                File::Register => &mut places.registers,
                File::Export => &mut places.exports,
                File::Frame => &mut places.frame,
                File::Uniform | File::Immediate => continue,
            };
            *set |= ((1u128 << operand.words) - 1).rotate_left(operand.index);
        }
        places
    }

    pub fn union(self, other: Self) -> Self {
        Self {
            registers: self.registers | other.registers,
            exports: self.exports | other.exports,
            frame: self.frame | other.frame,
        }
    }

    fn meets(self, other: Self) -> bool {
        self.registers & other.registers | self.exports & other.exports | self.frame & other.frame
            != 0
    }
}

/// When an instruction is done.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Completion {
    AtOnce,
    /// On this slot.
    Fixed(u8),
    /// On any slot, reading its exports and frame words until then.
    Late,
    /// The same, and reading its register too.
    Saving,
}

#[derive(Clone, Copy, Default)]
struct Slot {
    in_flight: u8,
    reads: Places,
    writes: Places,
}

#[derive(Default)]
pub struct Scoreboard {
    slots: [Slot; SLOTS as usize],
    busy: u8,
    /// The slot that was last chosen freely.
    latest: u8,
}

impl Scoreboard {
    pub fn busy(&self) -> u8 {
        self.busy
    }

    /// The slots to wait for before these reads and writes.
    pub fn conflicts(&self, reads: Places, writes: Places) -> u8 {
        let mut conflicts = 0;
        let mut rest = self.busy;
        while rest != 0 {
            let number = rest.trailing_zeros();
            rest &= rest - 1;
            let slot = &self.slots[number as usize];
            if slot.writes.meets(reads.union(writes)) || slot.reads.meets(writes) {
                conflicts |= 1 << number;
            }
        }
        conflicts
    }

    /// The slot for an instruction that first waits for `waits`, to which a full slot is added.
    /// With none free it joins the newest operation, which delays the older ones least.
    pub fn choose(&self, completion: Completion, waits: &mut u8) -> u8 {
        let slot = match completion {
            Completion::AtOnce => return 0,
            Completion::Fixed(slot) => slot,
            _ => {
                let is_free = |&slot: &u8| self.busy & !*waits & mask_of(slot) == 0;
                let free = (EXPORT_SLOT + 1..=SLOTS as u8).find(is_free);
                free.unwrap_or(self.latest.max(EXPORT_SLOT + 1))
            }
        };
        if self.slots[usize::from(slot - 1)].in_flight >= MAX_IN_FLIGHT {
            *waits |= mask_of(slot);
        }
        slot
    }

    pub fn start(&mut self, number: u8, completion: Completion, reads: Places, writes: Places) {
        let held = match completion {
            Completion::AtOnce => return,
            Completion::Saving => reads,
            _ => Places {
                registers: 0,
                ..reads
            },
        };
        let slot = &mut self.slots[usize::from(number - 1)];
        slot.in_flight += 1;
        slot.reads = slot.reads.union(held);
        slot.writes = slot.writes.union(writes);
        self.busy |= mask_of(number);
        if !matches!(completion, Completion::Fixed(_)) {
            self.latest = number;
        }
    }

    pub fn retire(&mut self, slots: u8) {
        for (number, slot) in self.slots.iter_mut().enumerate() {
            if slots >> number & 1 != 0 {
                *slot = Slot::default();
            }
        }
        self.busy &= !slots;
    }

    /// A texture instruction waits for the exports by itself. It is not known to wait for what
    /// else is on their slot.
    pub fn retire_exports(&mut self) {
        let slot = &mut self.slots[usize::from(EXPORT_SLOT - 1)];
        slot.writes.exports = 0;
        if slot.writes == Places::NONE {
            self.retire(mask_of(EXPORT_SLOT));
        }
    }
}
