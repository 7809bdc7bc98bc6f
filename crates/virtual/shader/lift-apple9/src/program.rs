//! Walks the code that can run and builds its program.

use russet_isa::Evidence;
use russet_isa::apple9::Op;
use russet_lanes::{Builder, Cause, Effect, Label, Program, Stage};
use russet_memory::{AddressSpace, GpuVa};
use rustc_hash::FxHashMap;

use crate::flow::{Flow, Node, fetch, jump_target};
use crate::hazards::Watch;
use crate::operations::{Lifter, Outcome};

/// The bytes that an instruction which does not decode is said to cover.
const SHORTEST_INSTRUCTION_BYTES: u64 = 2;

/// Each wait costs code for each watched cell; this bounds their product.
const MAX_DELIVERIES: usize = 1 << 18;

struct Walk {
    lifter: Lifter,
    watch: Watch,
    labels: FxHashMap<GpuVa, Label>,
    /// The builder already knows that every lane is active.
    is_known_convergent: bool,
}

/// Lifts all the code that can be reached from `entry`.
pub fn lift(memory: &AddressSpace, entry: GpuVa, stage: Stage) -> Program {
    lift_with(Builder::new(), memory, entry, stage)
}

/// As [`lift`], with a fresh builder of the caller's choice.
pub fn lift_with(b: Builder, memory: &AddressSpace, mut entry: GpuVa, stage: Stage) -> Program {
    let mut lifter = Lifter::new(b, stage);
    // An entry is usually one jump. Following it here keeps the shader in the first block.
    if let Ok(jump) = fetch(memory, entry)
        && jump.op() == Op::JumpAny
    {
        lifter.b.instruction(entry, jump.length_bytes() as u64);
        entry = jump_target(entry, &jump);
    }
    let Some(flow) = Flow::discover(memory, entry, stage) else {
        return refuse(
            lifter,
            entry,
            "starts a program whose jumps are too tangled to follow",
        );
    };
    let nodes = || {
        flow.nodes
            .iter()
            .filter_map(|(&at, node)| Some((at, node.as_ref().ok()?)))
    };
    let watch = Watch::new(nodes().flat_map(|(_, node)| &node.suspects));
    let waits = nodes()
        .filter(|(_, node)| node.footprint.waits_for != 0)
        .count();
    if waits * watch.cell_count() > MAX_DELIVERIES {
        return refuse(
            lifter,
            entry,
            "starts a program that may misuse too many registers to check",
        );
    }
    let is_entry_a_target =
        nodes().any(|(at, node)| node.may_jump && jump_target(at, &node.decoded) == entry);
    let heads: Vec<_> = flow
        .heads()
        .filter(|&head| head != entry || is_entry_a_target)
        .collect();
    let labels = heads.iter().map(|&head| (head, lifter.b.label())).collect();
    let mut walk = Walk {
        lifter,
        watch,
        labels,
        is_known_convergent: true,
    };
    if is_entry_a_target {
        walk.lifter.b.jump(walk.labels[&entry]);
    } else {
        walk.run(&flow, entry);
    }
    for head in heads {
        walk.lifter.b.bind(walk.labels[&head]);
        walk.is_known_convergent = false;
        walk.run(&flow, head);
    }
    walk.lifter.finish()
}

/// A program that faults at once.
fn refuse(mut lifter: Lifter, entry: GpuVa, reason: &str) -> Program {
    lifter.b.instruction(entry, SHORTEST_INSTRUCTION_BYTES);
    lifter.b.trap(Cause::rule(reason));
    lifter.finish()
}

impl Walk {
    /// Lifts from `at` to the next label or the end of the flow.
    fn run(&mut self, flow: &Flow, mut at: GpuVa) {
        loop {
            let node = match &flow.nodes[&at] {
                Ok(node) => node,
                Err(cause) => {
                    self.lifter.b.instruction(at, SHORTEST_INSTRUCTION_BYTES);
                    return self.lifter.b.trap(cause.clone());
                }
            };
            if let Err(cause) = self.instruction(at, node) {
                return self.lifter.b.trap(cause);
            }
            if !node.falls_through {
                return self.lifter.b.stop();
            }
            at = at + node.decoded.length_bytes() as u64;
            if let Some(&label) = self.labels.get(&at) {
                return self.lifter.b.jump(label);
            }
        }
    }

    fn instruction(&mut self, at: GpuVa, node: &Node) -> Outcome {
        let (lifter, i) = (&mut self.lifter, &node.decoded);
        lifter.b.instruction(at, i.length_bytes() as u64);
        if !node.is_divergent && !self.is_known_convergent {
            lifter.all_lanes_are_active();
        }
        self.is_known_convergent = !node.is_divergent;
        if i.evidence() == Evidence::Inferred || i.has_unusual_bits() {
            lifter.b.effect(Effect::Warning(Cause::rule(
                "has a bit pattern whose meaning no source gives",
            )));
        }
        self.watch
            .before(lifter, i, &node.footprint, &node.suspects);
        let outcome = lifter.operation(i);
        self.watch.after(lifter, &node.footprint);
        if node.may_jump {
            let (target, exec) = (self.labels[&jump_target(at, i)], lifter.b.exec());
            match (node.falls_through, i.op()) {
                (false, _) => lifter.b.jump(target),
                (true, Op::JumpAny) => lifter.b.jump_if_any(exec, target),
                (true, _) => lifter.b.jump_if_none(exec, target),
            }
        }
        outcome
    }
}
