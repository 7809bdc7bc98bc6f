//! Turns small `if`s into selects, and `if c { break }` into `break_if c`.

use smallvec::smallvec;

use crate::{Alu, Effect, Machine, Op, Shader, Type, Value};

/// About what the mask changes of an `if` cost, in simple instructions.
const MAX_COST: u32 = 12;

struct OpenIf {
    start: usize,
    cost: u32,
}

pub fn run(shader: &mut Shader) -> bool {
    if !shader.iter().any(|(_, inst)| inst.op == Op::If) {
        return false;
    }
    let mut open: Vec<OpenIf> = Vec::new();
    // The condition of the `if` that has just gone, while its phis are visited.
    let mut flattened = None;
    let mut progress = false;
    for value in std::mem::take(&mut shader.body) {
        let op = shader[value].op;
        flattened = flattened.filter(|_| op == Op::Phi);
        let mut cost = cost(op);
        if let Some(condition) = flattened {
            make_select(shader, value, condition);
        } else if op == Op::If {
            open.push(OpenIf {
                start: shader.body.len(),
                cost: 0,
            });
        } else if op == Op::EndIf
            && let Some(closed) = open.pop()
        {
            cost = closed.cost;
            if cost <= MAX_COST {
                flattened = Some(remove_markers(shader, closed.start));
                progress = true;
            }
        }
        if op != Op::EndIf || flattened.is_none() {
            shader.body.push(value);
        }
        if let Some(parent) = open.last_mut() {
            parent.cost = parent.cost.saturating_add(cost);
        }
    }
    progress
}

/// Turns a phi into a choice between its arguments, in place, so that its users need no change.
fn make_select(shader: &mut Shader, phi: Value, condition: Value) {
    let (if_true, if_false) = (shader[phi].args[0], shader[phi].args[1]);
    let b = shader.builder();
    let (alu, args) = match b.type_of(phi) {
        Type::Bool => (
            Alu::BoolOr,
            smallvec![b.and(condition, if_true), b.and(b.not(condition), if_false)],
        ),
        _ => (Alu::Select, smallvec![condition, if_true, if_false]),
    };
    shader[phi].op = Op::Alu(alu);
    shader[phi].args = args;
}

/// The cost of running an instruction for lanes that do not need it.
fn cost(op: Op) -> u32 {
    use Alu::*;
    match op {
        Op::If | Op::Else | Op::Extract(_) | Op::Alu(FNeg | FAbs | FSat | BoolNot) => 0,
        Op::Alu(FRcp | FRsqrt | FSqrt | FExp2 | FLog2 | FSinQuadrant) => 3,
        Op::Alu(UDiv) => MAX_COST,
        Op::Alu(_) | Op::Phi | Op::BreakIf => 1,
        // These cannot fault, though they are too costly to count as pure.
        Op::Machine(Machine::Iterate { .. } | Machine::LoadFlat { .. }) => 1,
        Op::Machine(Machine::Load(_, access)) if access.always_valid => 1,
        _ if op.effect() == Effect::Pure => 0,
        _ => u32::MAX,
    }
}

/// Dissolves the `if` that starts at `start` and fills the rest of the body; gives its condition.
fn remove_markers(shader: &mut Shader, start: usize) -> Value {
    let inside = shader.body.split_off(start);
    let condition = shader[inside[0]].args[0];
    let mut in_else = false;
    for &value in &inside[1..] {
        match shader[value].op {
            Op::Else => {
                in_else = true;
                continue;
            }
            Op::BreakIf => {
                let own = shader[value].args[0];
                let b = shader.builder();
                let taken = if in_else { b.not(condition) } else { condition };
                let both = if own == Shader::TRUE {
                    taken
                } else {
                    b.and(taken, own)
                };
                shader[value].args[0] = both;
            }
            _ => {}
        }
        shader.body.push(value);
    }
    condition
}
