//! A work item of either chip, as much of it as the model acts on.

use russet_firmware_abi::queue::{JobState, Kick};
use russet_firmware_abi::registers::Samplers;
use russet_firmware_abi::uat::CONTEXTS;
use russet_firmware_abi::{Field, Structure, Wire};
use russet_uapi::asahi::BgEot;

use crate::decode::List;
use crate::mistake::Symptom::NeverRuns;
use crate::mistake::{Place, Result, place, require_constants};
use crate::translation::{Pointer, View};

#[derive(Clone)]
pub struct Item {
    pub context: (u8, Place),
    pub outputs: Outputs,
    pub list: List,
    pub part: Part,
}

/// What the firmware writes for an item that has run. A zero address asks for nothing.
#[derive(Clone, Copy)]
pub struct Outputs {
    pub times: [Pointer; 2],
    pub user_times: [Pointer; 2],
    pub stamps: [Pointer; 2],
    pub stamp: u32,
}

#[derive(Clone)]
pub enum Part {
    Compute(Compute),
    Tiling(Tiling),
    Fragment(Fragment),
}

#[derive(Clone)]
pub struct Compute {
    pub terminator: Pointer,
    pub samplers: Samplers,
    /// Only the M4's microsequence names it.
    pub scratch: Option<Pointer>,
}

#[derive(Clone)]
pub struct Tiling {
    pub manager: Pointer,
    pub scene: Pointer,
    /// The other half, and the field that names it.
    pub fragment: (Kick, Place),
}

#[derive(Clone)]
pub struct Fragment {
    pub manager: Pointer,
    pub scene: Pointer,
    pub samplers: Samplers,
    pub partial_background: BgEot,
    pub partial_end_of_tile: BgEot,
    /// Without it, the size follows from the blocks of tile memory.
    pub sample_bytes: Option<u64>,
}

/// A copy of a structure, which knows where each of its fields came from.
pub struct Copied {
    pub va: u64,
    bytes: Vec<u8>,
}

impl Copied {
    /// Work whose structure lacks one of its constants never runs.
    pub fn read<T: Structure>(view: &View, at: Pointer) -> Result<Self> {
        let bytes = view.bytes(at, T::SIZE)?;
        require_constants::<T>(&bytes, at.va, NeverRuns)?;
        Ok(Self { va: at.va, bytes })
    }

    pub fn get<T: Wire>(&self, field: Field<T>) -> T {
        field.get(&self.bytes)
    }

    pub fn place<T: Wire>(&self, field: Field<T>) -> Place {
        place(field, self.va)
    }

    pub fn pointer(&self, field: Field<u64>) -> Pointer {
        self.place(field).to(self.get(field))
    }

    pub fn pointers(&self, field: Field<[u64; 2]>) -> [Pointer; 2] {
        self.get(field).map(|va| self.place(field).to(va))
    }

    /// `source` is whatever says what the value must be.
    pub fn require<T: Wire + Into<u64>>(
        &self,
        field: Field<T>,
        wanted: impl Into<u64>,
        source: &str,
    ) -> Result<()> {
        self.place(field)
            .require_value(self.get(field), wanted, NeverRuns, source)
    }

    /// Checks what every item has, and gives its context.
    pub fn check_item(
        &self,
        view: &View,
        [context, queue]: [Field<u32>; 2],
        job_state: Field<u64>,
        queue_id: u8,
    ) -> Result<(u8, Place)> {
        let is_clients = (1..CONTEXTS as u32).contains(&self.get(context));
        self.place(context)
            .require(is_clients, NeverRuns, "must be 1 to 63")?;
        self.require(queue, queue_id, "the item is on queue")?;
        let state = self.pointer(job_state);
        let (found, wanted) = (
            view.get(state, JobState::marker)?,
            JobState::new(0, 0).marker,
        );
        place(JobState::marker, state.va).require_value(
            found,
            wanted,
            NeverRuns,
            "a job in use has",
        )?;
        Ok((self.get(context) as u8, self.place(context)))
    }
}
