//! Runs one invocation of a shader, slowly and plainly: the meaning that tests hold passes and
//! generated code to.

use crate::{Machine, Op, Shader, Space, Structure, Value};

/// The shader ran for more steps than it was allowed.
#[derive(Debug, thiserror::Error)]
#[error("the shader did not end within its limit of steps")]
pub struct StepLimit;

/// Runs `shader`, in any form. `intrinsic` gets each intrinsic, other than accesses to private
/// words, with its arguments, and gives the words of its result. Undefined values read as zero.
pub fn evaluate(
    shader: &Shader,
    step_limit: u64,
    mut intrinsic: impl FnMut(Op, &[u32]) -> [u32; 4],
) -> Result<(), StepLimit> {
    let structure = Structure::of(shader);
    let mut results = vec![[0; 4]; shader.value_count()];
    let mut variables: Vec<_> = shader
        .variables
        .iter()
        .map(|v| vec![0; v.length as usize])
        .collect();
    let mut private = vec![0; shader.info.private_bytes as usize / 4];
    let mut at = 0;
    for _ in 0..step_limit {
        let Some(&value) = shader.body.get(at) else {
            return Ok(());
        };
        let inst = &shader[value];
        let read = |value: Value| {
            shader
                .as_constant(value)
                .unwrap_or(results[value.index()][0])
        };
        let args: Vec<u32> = inst.args.iter().map(|&arg| read(arg)).collect();
        let mut result = [0; 4];
        let mut next = at + 1;
        match inst.op {
            Op::Alu(alu) => result[0] = alu.fold(&args, Some).unwrap_or_default(),
            Op::Extract(i) => result[0] = results[inst.args[0].index()][usize::from(i)],
            Op::LoadVariable(variable) => {
                load(&variables[variable.index()], args[0], &mut result[..1])
            }
            Op::StoreVariable(variable) => {
                store(&mut variables[variable.index()], args[0], &args[1..])
            }
            Op::Machine(Machine::Load(Space::Private, _)) => {
                load(&private, args[0] / 4, &mut result)
            }
            Op::Machine(Machine::Store(Space::Private, _)) => {
                store(&mut private, args[0] / 4, &args[1..])
            }
            Op::Api(_) | Op::Machine(_) => result = intrinsic(inst.op, &args),
            Op::If if args[0] == 0 => next = structure.partner(at) + 1,
            Op::BreakIf if args[0] == 0 => {}
            _ => {
                if let Some(edge) = structure.edge(shader, at) {
                    next = edge.phis.end;
                    let phis = &shader.body[edge.phis];
                    let words: Vec<_> = phis
                        .iter()
                        .map(|&phi| read(shader[phi].args[edge.argument]))
                        .collect();
                    for (phi, word) in phis.iter().zip(words) {
                        results[phi.index()][0] = word;
                    }
                }
            }
        }
        results[value.index()] = result;
        at = next;
    }
    Err(StepLimit)
}

fn load(memory: &[u32], first: u32, words: &mut [u32]) {
    for (word, &stored) in words.iter_mut().zip(memory.iter().skip(first as usize)) {
        *word = stored;
    }
}

fn store(memory: &mut [u32], first: u32, words: &[u32]) {
    for (stored, &word) in memory.iter_mut().skip(first as usize).zip(words) {
        *stored = word;
    }
}
