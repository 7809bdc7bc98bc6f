//! Unrolls loops whose number of trips is known.
//!
//! The count comes from running the loop's constant arithmetic until a break outside any `if` is
//! sure to be taken. The copies of the body stay inside the loop's markers, so other breaks keep
//! their meaning; the simplifier removes the markers when only the last break is left.

use crate::{Op, Shader, Structure, Value, Values};

/// The most instructions that one loop may unroll to.
const MAX_SIZE: usize = 768;
/// The same for a loop that indexes a variable, which unrolling may take out of memory.
const MAX_SIZE_WITH_ARRAYS: usize = 4096;
const MAX_TRIPS: usize = 64;
/// No loop is unrolled in a shader that has grown past this many instructions.
const MAX_SHADER_SIZE: usize = 32768;

pub fn run(shader: &mut Shader) -> bool {
    if !shader.iter().any(|(_, inst)| inst.op == Op::Loop) {
        return false;
    }
    let structure = Structure::of(shader);
    let mut known = vec![None; shader.value_count()];
    let mut copies = vec![None; shader.value_count()];
    let mut body = Vec::with_capacity(shader.body.len());
    let mut progress = false;
    let mut at = 0;
    while let Some(&value) = shader.body.get(at) {
        body.push(value);
        if shader[value].op == Op::Loop
            && body.len() + shader.body.len() - at < MAX_SHADER_SIZE
            && let Some(plan) = plan(shader, &structure, at, &mut known)
        {
            copy_body(shader, &structure, &plan, &mut copies, &mut body);
            at = structure.partner(at);
            progress = true;
        } else {
            at += 1;
        }
    }
    shader.body = body;
    progress
}

struct Plan {
    /// The position of the `Loop`.
    start: usize,
    whole_trips: usize,
    /// The position of the break that ends the last, partial trip.
    last_break: usize,
}

fn plan(
    shader: &Shader,
    structure: &Structure,
    start: usize,
    known: &mut [Option<u32>],
) -> Option<Plan> {
    let phis = shader.phis_after(start);
    let inside = phis.end..structure.partner(start);
    let phis = &shader.body[phis];
    // Without phis, the loop is already unrolled or has nothing to count with.
    if phis.is_empty() || inside.len() > MAX_SIZE_WITH_ARRAYS {
        return None;
    }
    let is_array_access =
        |&value: &Value| matches!(shader[value].op, Op::LoadVariable(_) | Op::StoreVariable(_));
    let has_arrays = shader.body[inside.clone()].iter().any(is_array_access);
    let max_size = if has_arrays {
        MAX_SIZE_WITH_ARRAYS
    } else {
        MAX_SIZE
    };
    let read =
        |known: &[Option<u32>], value: Value| shader.as_constant(value).or(known[value.index()]);

    let mut found = None;
    'trips: for whole_trips in 0..=(max_size / inside.len().max(1)).clamp(1, MAX_TRIPS) {
        let argument = whole_trips.min(1);
        let entering: Vec<_> = phis
            .iter()
            .map(|&phi| read(known, shader[phi].args[argument]))
            .collect();
        if entering.iter().all(Option::is_none) {
            break;
        }
        for (phi, word) in phis.iter().zip(entering) {
            known[phi.index()] = word;
        }
        let mut at = inside.start;
        while at < inside.end {
            let value = shader.body[at];
            match shader[value].op {
                Op::Alu(alu) => {
                    known[value.index()] = alu.fold(&shader[value].args, |arg| read(known, arg))
                }
                Op::If => at = structure.partner(structure.partner(at)),
                Op::Loop => at = structure.partner(at),
                Op::BreakIf if read(known, shader[value].args[0]) == Some(1) => {
                    found = Some(Plan {
                        start,
                        whole_trips,
                        last_break: at,
                    });
                    break 'trips;
                }
                _ => {}
            }
            at += 1;
        }
    }
    for value in &shader.body[start..inside.end] {
        known[value.index()] = None;
    }
    found
}

/// Appends the unrolled body to `body`, and gives the loop's exit phis their new arguments.
fn copy_body(
    shader: &mut Shader,
    structure: &Structure,
    plan: &Plan,
    copies: &mut [Option<Value>],
    body: &mut Vec<Value>,
) {
    let end = structure.partner(plan.start);
    let header = shader.phis_after(plan.start);
    let exits = shader.body[shader.phis_after(end)].to_vec();
    let mut exit_args = vec![Values::new(); exits.len()];
    let copy_of = |copies: &[Option<Value>], value: Value| copies[value.index()].unwrap_or(value);
    for trip in 0..=plan.whole_trips {
        let phis = &shader.body[header.clone()];
        let entering: Values = phis
            .iter()
            .map(|&phi| copy_of(copies, shader[phi].args[trip.min(1)]))
            .collect();
        for (phi, value) in phis.iter().zip(entering) {
            copies[phi.index()] = Some(value);
        }
        let stop = if trip == plan.whole_trips {
            plan.last_break + 1
        } else {
            end
        };
        let first_copy = body.len();
        for at in header.end..stop {
            let value = shader.body[at];
            let copy = shader.add(shader[value].clone());
            copies[value.index()] = Some(copy);
            body.push(copy);
            if shader[value].op == Op::BreakIf && structure.partner(at) == plan.start {
                for (&phi, args) in exits.iter().zip(&mut exit_args) {
                    args.push(copy_of(copies, shader[phi].args[structure.breaks(at)]));
                }
            }
        }
        // Only now do the phis of inner loops have copies to refer to.
        for &copy in &body[first_copy..] {
            shader.replace_args(copy, copies);
        }
    }
    if let Some(&last_break) = body.last() {
        shader[last_break].args[0] = Shader::TRUE;
    }
    for (phi, args) in exits.into_iter().zip(exit_args) {
        shader[phi].args = args;
    }
}
