//! Removes instructions that no side effect depends on, and the `if`s that this leaves empty.
//! Loops stay: one that never ends must still be reported as such.

use crate::{Effect, Op, Shader, Value};

pub fn run(shader: &mut Shader) -> bool {
    // The `If` that must stay if this instruction does; for `Else` and `EndIf`, their own.
    let mut guards: Vec<Option<Value>> = vec![None; shader.value_count()];
    let mut read_variables = vec![false; shader.variables.len()];
    let mut open = Vec::new();
    let mut joined = None;
    let mut pending = Vec::new();
    let mut stores = Vec::new();
    for (value, inst) in shader.iter() {
        guards[value.index()] =
            if inst.op == Op::Phi { joined } else { None }.or(open.last().copied());
        match inst.op {
            Op::If => open.push(value),
            Op::EndIf => joined = open.pop(),
            Op::Loop | Op::EndLoop => {
                joined = None;
                pending.push(value);
            }
            Op::Else => {}
            Op::LoadVariable(variable) => read_variables[variable.index()] = true,
            Op::StoreVariable(variable) => stores.push((variable, value)),
            op if op.effect() == Effect::Write => pending.push(value),
            _ => {}
        }
    }
    pending.extend(
        stores
            .iter()
            .filter(|store| read_variables[store.0.index()])
            .map(|store| store.1),
    );

    let mut live = vec![false; shader.value_count()];
    for value in &pending {
        live[value.index()] = true;
    }
    while let Some(value) = pending.pop() {
        for &needed in shader[value].args.iter().chain(&guards[value.index()]) {
            if !std::mem::replace(&mut live[needed.index()], true) {
                pending.push(needed);
            }
        }
    }

    let mut body = std::mem::take(&mut shader.body);
    body.retain(|&value| match (shader[value].op, guards[value.index()]) {
        (Op::Else | Op::EndIf, Some(start)) => live[start.index()],
        _ => live[value.index()],
    });
    shader.body = body;
    false
}
