//! Finds the code that can run, and what may be true of the lanes at each instruction.
//!
//! Lanes are told apart by how deeply they are masked off, so the analysis follows each lane's own
//! path: a register released in one arm of an `if` is not suspect in the other.

use std::collections::BTreeMap;

use russet_isa::apple9::{Decoded, Field, Instruction, Op, PREDICATE_FALSE, PREDICATE_TRUE};
use russet_isa::{DecodeError, MAX_LENGTH_BYTES};
use russet_lanes::{Cause, Stage};
use russet_memory::{AddressSpace, GpuVa};
use rustc_hash::FxHashMap;

use crate::hazards::{Footprint, Statuses, Suspect};

/// A program with more instructions faults where it passes this limit.
const MAX_INSTRUCTIONS: usize = 1 << 18;
/// The hardware's limit is unknown; 32 levels are shown to work.
const MAX_DEPTH: usize = 255;
/// Bounds the analysis of tangled jumps: one step is one instruction at one depth.
const MAX_STEPS: usize = 1 << 24;

pub fn fetch(memory: &AddressSpace, at: GpuVa) -> Result<Decoded, Cause> {
    let mut bytes = [0; MAX_LENGTH_BYTES];
    let available = memory.read_available(at, &mut bytes);
    Instruction::decode(&bytes[..available]).map_err(|error| match error {
        DecodeError::Truncated => memory
            .read_bytes(at, &mut bytes)
            .err()
            .map_or(Cause::UnknownInstruction, Cause::from),
        DecodeError::Unknown(_) => Cause::UnknownInstruction,
    })
}

pub fn jump_target(at: GpuVa, jump: &Instruction) -> GpuVa {
    at + jump.get(Field::Target).cast_unsigned()
}

/// The lanes that may exist at each depth of the mask stack; depth 0 is active. The last is `Some`.
#[derive(Clone, Default, PartialEq)]
struct LanesByDepth(Vec<Option<Statuses>>);

impl LanesByDepth {
    fn add(&mut self, depth: usize, statuses: &Statuses) {
        self.0.resize(self.0.len().max(depth + 1), None);
        match &mut self.0[depth] {
            Some(known) => known.join(statuses),
            empty => *empty = Some(statuses.clone()),
        }
    }

    fn iter(&self) -> impl Iterator<Item = (usize, &Statuses)> {
        self.0
            .iter()
            .enumerate()
            .filter_map(|(depth, statuses)| Some((depth, statuses.as_ref()?)))
    }

    fn active(&mut self) -> Option<&mut Statuses> {
        self.0.first_mut()?.as_mut()
    }

    fn without_active(&self) -> Self {
        let mut rest = Self::default();
        self.iter()
            .filter(|&(depth, _)| depth > 0)
            .for_each(|(depth, statuses)| rest.add(depth, statuses));
        rest
    }

    fn after_mask_change(&self, i: &Instruction) -> Self {
        let (nest, inverts) = (i.get(Field::Nest) as usize, i.flag(Field::Invert));
        let outcomes: &[bool] = match i.operand(0).number {
            PREDICATE_TRUE => &[!inverts],
            PREDICATE_FALSE => &[inverts],
            _ => &[false, true],
        };
        let mut moved = Self::default();
        for (depth, statuses) in self.iter() {
            for &holds in outcomes {
                let new_depth = match (i.op(), depth) {
                    _ if nest == 0 => depth,
                    (Op::Pop, _) => depth.saturating_sub(nest),
                    (Op::If, 0) | (Op::Else, 1) => usize::from(!holds),
                    (Op::If, _) => depth + nest,
                    (Op::Else, 0) => nest,
                    (Op::While, _) if depth < nest => usize::from(!holds) * nest,
                    (Op::Break, 0) if holds => nest,
                    _ => depth,
                };
                moved.add(new_depth, statuses);
            }
        }
        moved
    }
}

/// An instruction that can run.
pub struct Node {
    pub decoded: Decoded,
    pub footprint: Footprint,
    pub suspects: Vec<Suspect>,
    /// A lane may be masked off when it starts.
    pub is_divergent: bool,
    /// The next instruction can follow.
    pub falls_through: bool,
    pub may_jump: bool,
}

pub struct Flow {
    /// An address that faults holds the cause.
    pub nodes: FxHashMap<GpuVa, Result<Box<Node>, Cause>>,
    /// The entry and every target of a jump.
    heads: BTreeMap<GpuVa, LanesByDepth>,
    steps: usize,
}

impl Flow {
    /// `None` if the jumps are too tangled to follow in reasonable time.
    pub fn discover(memory: &AddressSpace, entry: GpuVa, stage: Stage) -> Option<Self> {
        let heads = BTreeMap::from([(entry, LanesByDepth(vec![Some(Statuses::CLEAN)]))]);
        let mut flow = Self {
            nodes: FxHashMap::default(),
            heads,
            steps: 0,
        };
        let mut is_stale = true;
        while std::mem::take(&mut is_stale) {
            let mut next = flow.heads().next();
            while let Some(head) = next {
                is_stale |= flow.walk(memory, head, stage);
                if flow.steps > MAX_STEPS {
                    return None;
                }
                next = flow.heads.range(head..).nth(1).map(|(&later, _)| later);
            }
        }
        Some(flow)
    }

    /// The addresses at which runs of code start, in order.
    pub fn heads(&self) -> impl Iterator<Item = GpuVa> + use<'_> {
        self.heads.keys().copied()
    }

    /// Whether the lanes that reach `head` now include new ones.
    fn arrive(&mut self, head: GpuVa, lanes: &LanesByDepth) -> bool {
        let known = self.heads.entry(head).or_default();
        let before = known.clone();
        lanes
            .iter()
            .for_each(|(depth, statuses)| known.add(depth, statuses));
        *known != before
    }

    /// Follows the run that starts at `head`. True if code that was walked before needs it again.
    fn walk(&mut self, memory: &AddressSpace, head: GpuVa, stage: Stage) -> bool {
        let (mut at, mut lanes, mut is_stale) = (head, self.heads[&head].clone(), false);
        loop {
            self.steps += lanes.0.len();
            let is_too_long = self.nodes.len() >= MAX_INSTRUCTIONS;
            let entry = self.nodes.entry(at).or_insert_with(|| match is_too_long {
                true => Err(Cause::rule(format!(
                    "is past the limit of {MAX_INSTRUCTIONS} instructions in a program"
                ))),
                false => Node::new(fetch(memory, at)?, stage),
            });
            if lanes.0.len() > MAX_DEPTH + 1 {
                *entry = Err(Cause::rule(format!(
                    "may be nested more than {MAX_DEPTH} deep in the mask stack"
                )));
            }
            let Ok(node) = entry else { return is_stale };
            let jumping = node.step(&mut lanes);
            let (next, target) = (
                at + node.decoded.length_bytes() as u64,
                jump_target(at, &node.decoded),
            );
            if !jumping.0.is_empty() {
                is_stale |= self.arrive(target, &jumping) && target <= at;
            }
            if lanes.0.is_empty() {
                return is_stale;
            }
            if self.heads.contains_key(&next) {
                self.arrive(next, &lanes);
                return is_stale;
            }
            at = next;
        }
    }
}

impl Node {
    fn new(decoded: Decoded, stage: Stage) -> Result<Box<Self>, Cause> {
        let footprint = Footprint::of(&decoded, stage)?;
        Ok(Box::new(Self {
            decoded,
            footprint,
            suspects: Vec::new(),
            is_divergent: false,
            falls_through: false,
            may_jump: false,
        }))
    }

    /// Leaves the lanes that go on to the next instruction in `lanes`, and returns those that jump.
    fn step(&mut self, lanes: &mut LanesByDepth) -> LanesByDepth {
        self.is_divergent |= lanes.0.len() > 1;
        lanes
            .0
            .iter_mut()
            .flatten()
            .for_each(|statuses| statuses.wait(self.footprint.waits_for));
        if let Some(active) = lanes.active() {
            active.execute(&self.footprint, &mut self.suspects);
        }
        let mut jumping = LanesByDepth::default();
        match self.decoded.op() {
            Op::If | Op::Else | Op::While | Op::Break | Op::Pop => {
                *lanes = lanes.after_mask_change(&self.decoded)
            }
            Op::Stop => lanes.0.clear(),
            op @ (Op::JumpAny | Op::JumpNone) => {
                let if_none = lanes.without_active();
                let if_any = if lanes.active().is_some() {
                    std::mem::take(lanes)
                } else {
                    LanesByDepth::default()
                };
                (jumping, *lanes) = if op == Op::JumpAny {
                    (if_any, if_none)
                } else {
                    (if_none, if_any)
                };
            }
            _ => {}
        }
        self.falls_through |= !lanes.0.is_empty();
        self.may_jump |= !jumping.0.is_empty();
        jumping
    }
}
