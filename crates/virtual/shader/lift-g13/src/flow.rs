//! Finds a program's instructions, and the places where every lane is certain to be active.
//!
//! G13 has no mask stack: `r0l` counts the levels for which a lane is off. An upper bound on that
//! count, carried along every path, shows where it is zero again, and there writes need no mask.

use std::collections::{BTreeMap, BTreeSet};

use russet_isa::g13::{Decoded, Field, Instruction, Op};
use russet_isa::{DecodeError, File, Operand, Size};
use russet_lanes::Cause;
use russet_memory::{AddressSpace, GpuVa};

const LONGEST_INSTRUCTION_BYTES: usize = 12;
/// Many times the largest real shader.
const MAX_INSTRUCTIONS: usize = 1 << 19;
/// A deeper bound is given up, so that the search ends for loops that nest without end.
const MAX_TRACKED_DEPTH: u32 = 64;
const UNBOUNDED: u32 = u32::MAX;

/// What is known of the execution mask.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Nesting {
    /// No lane's `r0l` is greater.
    pub deepest: u32,
    pub all_active: bool,
}

impl Nesting {
    const START: Self = Self::at_most(0);

    /// The state once the mask has been set from counts of at most `deepest`.
    const fn at_most(deepest: u32) -> Self {
        Self {
            deepest: if deepest > MAX_TRACKED_DEPTH {
                UNBOUNDED
            } else {
                deepest
            },
            all_active: deepest == 0,
        }
    }

    fn join(self, other: Self) -> Self {
        Self {
            deepest: self.deepest.max(other.deepest),
            all_active: self.all_active && other.all_active,
        }
    }

    pub fn after(self, instruction: &Instruction) -> Self {
        let levels = instruction.get(Field::Levels) as u32;
        match instruction.op() {
            Op::If if self.deepest == 0 => Self::at_most(1),
            Op::If => Self::at_most(self.deepest.saturating_add(levels)),
            Op::Else | Op::While => Self::at_most(self.deepest.max(levels)),
            Op::Pop => Self::at_most(self.deepest.saturating_sub(levels)),
            Op::Stop => Self::at_most(UNBOUNDED),
            op if has_result(op) && is_count(instruction.operand(0)) => {
                let written = self.greatest_result(instruction);
                Self {
                    deepest: if self.all_active {
                        written
                    } else {
                        written.max(self.deepest)
                    },
                    ..self
                }
            }
            _ => self,
        }
    }

    /// Compilers break out of loops by moving or selecting a constant into `r0l`.
    fn greatest_result(self, instruction: &Instruction) -> u32 {
        let bound = |index| match instruction.operand(index) {
            constant if constant.file == File::Immediate => constant.number,
            count if is_count(count) && count.size == Size::Half => self.deepest,
            _ => UNBOUNDED,
        };
        match instruction.op() {
            Op::Constant => bound(1),
            Op::Select => bound(3).max(bound(4)),
            _ => UNBOUNDED,
        }
    }
}

fn is_count(operand: Operand) -> bool {
    operand.file == File::Register && operand.number == 0
}

/// Whether the first operand, if it is a register, is written.
fn has_result(op: Op) -> bool {
    use Op::*;
    !matches!(
        op,
        Store
            | StoreLocal
            | StoreStack
            | StoreUniform
            | StoreImage
            | StoreBlock
            | StoreTile
            | StoreOutput
            | SampleMask
            | EmitDepthStencil
            | AdjustStack
            | Return
    )
}

pub struct Site {
    pub instruction: Result<Decoded, Cause>,
    /// Before the instruction.
    pub nesting: Nesting,
    /// The instruction after this one, if execution can get there without a jump.
    pub next: Option<GpuVa>,
}

pub struct Flow {
    pub entry: GpuVa,
    pub sites: BTreeMap<GpuVa, Site>,
    /// The places that are reached other than from the site before them in memory.
    pub targets: BTreeSet<GpuVa>,
    /// The places that follow a call.
    pub returns: BTreeSet<GpuVa>,
}

pub fn fetch(memory: &AddressSpace, at: GpuVa) -> Result<Decoded, Cause> {
    let mut bytes = [0; LONGEST_INSTRUCTION_BYTES];
    let available = memory.read_available(at, &mut bytes);
    Instruction::decode(&bytes[..available]).map_err(|error| {
        match (error, memory.read_bytes(at, &mut bytes)) {
            (DecodeError::Truncated, Err(unmapped)) => unmapped.into(),
            _ => Cause::UnknownInstruction,
        }
    })
}

pub fn jump_target(at: GpuVa, instruction: &Instruction) -> GpuVa {
    at + instruction.get(Field::Target).cast_unsigned()
}

impl Flow {
    pub fn discover(memory: &AddressSpace, entry: GpuVa) -> Self {
        let mut flow = Self {
            entry,
            sites: BTreeMap::new(),
            targets: BTreeSet::new(),
            returns: BTreeSet::new(),
        };
        // Lowest address first, so that structured code is seen about once for each enclosing loop.
        let mut pending = BTreeMap::from([(entry, Nesting::START)]);
        while let Some((at, nesting)) = pending.pop_first() {
            for (successor, nesting) in flow.visit(memory, at, nesting).into_iter().flatten() {
                pending
                    .entry(successor)
                    .and_modify(|other| *other = other.join(nesting))
                    .or_insert(nesting);
            }
        }
        let following = flow.sites.keys().skip(1).copied().map(Some).chain([None]);
        let overlapped = flow
            .sites
            .values()
            .zip(following)
            .filter(|(site, following)| site.next != *following);
        flow.targets
            .extend(overlapped.filter_map(|(site, _)| site.next));
        if flow.sites.keys().next() != Some(&entry) {
            flow.targets.insert(entry);
        }
        flow
    }

    /// Records one more way into `at`, and gives the successors if that changes anything.
    fn visit(
        &mut self,
        memory: &AddressSpace,
        at: GpuVa,
        nesting: Nesting,
    ) -> [Option<(GpuVa, Nesting)>; 2] {
        let is_full = self.sites.len() >= MAX_INSTRUCTIONS;
        let mut is_new = false;
        let site = self.sites.entry(at).or_insert_with(|| {
            is_new = true;
            let too_far = || {
                Cause::rule(format!(
                    "lies past the {MAX_INSTRUCTIONS} instructions that a program may have"
                ))
            };
            Site {
                instruction: if is_full {
                    Err(too_far())
                } else {
                    fetch(memory, at)
                },
                nesting,
                next: None,
            }
        });
        let joined = site.nesting.join(nesting);
        let has_changed = std::mem::replace(&mut site.nesting, joined) != joined;
        let (Ok(instruction), true) = (&site.instruction, is_new || has_changed) else {
            return [None, None];
        };
        let (after, end) = (
            joined.after(instruction),
            at + instruction.length_bytes() as u64,
        );
        let mut jump = None;
        site.next = match instruction.op() {
            Op::Trap | Op::Return | Op::CallIndirect => None,
            Op::Stop
                if joined.all_active
                    || fetch(memory, end)
                        .ok()
                        .is_none_or(|next| next.op() == Op::Trap) =>
            {
                None
            }
            Op::JumpIfAny | Op::JumpIfNone => {
                jump = Some(jump_target(at, instruction));
                Some(end)
            }
            Op::Call => {
                // Nothing is assumed of the mask that a function returns with.
                let target = jump_target(at, instruction);
                self.returns.insert(end);
                self.targets.extend([target, end]);
                return [
                    Some((target, after)),
                    Some((end, Nesting::at_most(UNBOUNDED))),
                ];
            }
            _ => Some(end),
        };
        self.targets.extend(jump);
        [site.next, jump].map(|successor| Some((successor?, after)))
    }
}
