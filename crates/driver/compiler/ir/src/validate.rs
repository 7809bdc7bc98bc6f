//! Checks the invariants of the IR.

use crate::scopes::for_each_use;
use crate::{Inst, Op, Shader, Structure, Type};

/// How much of the form a shader must have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// What a builder may produce.
    Relaxed,
    /// Every value is used within its scope.
    Strict,
}

/// A broken invariant, which is a bug in whatever made the shader.
#[derive(Debug, thiserror::Error)]
#[error("instruction {position} ({op}) {problem}")]
pub struct Invalid {
    pub position: usize,
    pub op: Op,
    pub problem: &'static str,
}

/// Finds a broken invariant, if there is one.
pub fn validate(shader: &Shader, form: Form) -> Result<(), Invalid> {
    let invalid = |position: usize, problem| Invalid {
        position,
        op: shader[shader.body[position]].op,
        problem,
    };
    let structure = Structure::try_of(shader).map_err(|at| invalid(at, "does not nest"))?;
    let mut positions = vec![None; shader.value_count()];
    let mut phi_arguments = None;
    for (at, (value, inst)) in shader.iter().enumerate() {
        if positions[value.index()].replace(at).is_some() {
            return Err(invalid(at, "is in the body twice"));
        }
        phi_arguments = match inst.op {
            Op::Phi if phi_arguments != Some(inst.args.len()) => {
                return Err(invalid(
                    at,
                    "does not match the edges of a marker before it",
                ));
            }
            Op::Phi => phi_arguments,
            Op::EndIf | Op::Loop => Some(2),
            Op::EndLoop => Some(structure.breaks(structure.partner(at))),
            _ => None,
        };
        if !is_well_typed(shader, inst) {
            return Err(invalid(at, "has the wrong arguments or type"));
        }
    }
    let mut result = Ok(());
    for_each_use(shader, &structure, |usage, visible| {
        let arg = shader[usage.user].args[usage.argument];
        let defined = positions[arg.index()].is_some_and(|at| at < usage.position);
        if !defined && !shader[arg].op.is_leaf() {
            result = Err(invalid(
                usage.position,
                "reads a value that is not defined before it",
            ));
        } else if form == Form::Strict && !visible {
            result = Err(invalid(
                usage.position,
                "reads a value whose scope has ended",
            ));
        }
    });
    result
}

fn is_well_typed(shader: &Shader, inst: &Inst) -> bool {
    let mut types = inst.args.iter().map(|&arg| shader[arg].ty);
    match inst.op {
        Op::Const(_) | Op::Undefined => false,
        Op::Alu(alu) => {
            inst.ty == alu.result_type() && types.eq(alu.argument_types().iter().copied())
        }
        Op::Api(api) => inst.ty == api.result_type() && types.all(|ty| ty == Type::Word),
        Op::Machine(machine) => {
            inst.ty == machine.result_type()
                && types.all(|ty| matches!(ty, Type::Word | Type::Bool))
        }
        Op::Extract(component) => {
            matches!(types.next(), Some(Type::Tuple(count)) if component < count)
        }
        Op::LoadVariable(variable) => {
            inst.ty == shader.variables[variable.index()].element && types.eq([Type::Word])
        }
        Op::StoreVariable(variable) => {
            types.eq([Type::Word, shader.variables[variable.index()].element])
        }
        Op::If | Op::BreakIf => types.eq([Type::Bool]),
        Op::Else | Op::EndIf | Op::Loop | Op::EndLoop => inst.args.is_empty(),
        Op::Phi => types.all(|ty| ty == inst.ty),
    }
}
