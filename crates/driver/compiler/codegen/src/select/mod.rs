//! Instruction selection: from the strict IR to the machine IR.
//!
//! The body is walked backwards. An instruction is selected only if it has an effect or a later
//! one asked for its register, so whatever was folded into an operand, or left to the preamble,
//! costs nothing more.

mod arithmetic;
mod compare;
mod control;
mod facts;
mod float;
mod graphics;
mod memory;
mod operands;
mod preamble;
mod share;
mod shuffle;

use russet_ir::{Effect, Machine, Op as IrOp, Shader, SystemValue, Value};

use crate::Error;
use crate::mir::{Inst, Op, Operand, Program};
use control::Region;
pub use facts::Facts;
pub use preamble::UniformFile;

struct Selector<'a> {
    shader: &'a Shader,
    facts: &'a Facts,
    /// Where values that are the same in every lane go, if there is a preamble to put them there.
    uniforms: Option<&'a mut UniformFile>,
    is_preamble: bool,
    /// Built in reverse.
    program: Program,
    /// The virtual register of each value that has been asked for.
    registers: Vec<Option<u32>>,
    /// Registers that hold a constant or a uniform for one use.
    shareable: Vec<u32>,
    regions: Vec<Region<'a>>,
    /// The coverage register as it is at entry, if it has been asked for.
    coverage: Option<Operand>,
}

/// Selects the main program, leaving to a preamble whatever `uniforms` has room for.
pub fn select_main(
    shader: &Shader,
    facts: &Facts,
    uniforms: Option<&mut UniformFile>,
) -> Result<Program, Error> {
    let mut selector = Selector::new(shader, facts, uniforms);
    selector.in_order(Selector::leave_fragment);
    for (position, &value) in shader.body.iter().enumerate().rev() {
        if shader[value].op.is_control() {
            selector.control(position);
        } else {
            selector.in_order(|selector| selector.instruction(value))?;
        }
    }
    selector.in_order(Selector::enter_fragment);
    Ok(selector.finish())
}

impl<'a> Selector<'a> {
    fn new(shader: &'a Shader, facts: &'a Facts, uniforms: Option<&'a mut UniformFile>) -> Self {
        Self {
            shader,
            facts,
            uniforms,
            program: Program {
                insts: Vec::with_capacity(shader.body.len()),
                registers: 0,
            },
            registers: vec![None; shader.value_count()],
            shareable: Vec::new(),
            is_preamble: false,
            regions: Vec::new(),
            coverage: None,
        }
    }

    fn finish(mut self) -> Program {
        self.program.insts.reverse();
        share::share_constants(&mut self.program, &self.shareable);
        self.program
    }

    /// Places what `select` emits, in the order in which it does, before everything so far.
    fn in_order<R>(&mut self, select: impl FnOnce(&mut Self) -> R) -> R {
        let start = self.program.insts.len();
        let result = select(self);
        self.program.insts[start..].reverse();
        result
    }

    fn emit(&mut self, op: Op, dest: Operand, sources: &[Operand]) {
        self.program.insts.push(Inst::new(op, Some(dest), sources));
    }

    fn emit_effect(&mut self, op: Op, sources: &[Operand]) {
        self.program.insts.push(Inst::new(op, None, sources));
    }

    /// Emits into a new register.
    fn compute(&mut self, op: Op, sources: &[Operand]) -> Operand {
        let dest = self.program.fresh(1);
        self.emit(op, dest, sources);
        dest
    }

    fn is_wanted(&self, value: Value) -> bool {
        self.registers[value.index()].is_some()
    }

    fn instruction(&mut self, value: Value) -> Result<(), Error> {
        let inst = &self.shader[value];
        if !self.is_wanted(value) && inst.op.effect() != Effect::Write {
            return Ok(());
        }
        match inst.op {
            IrOp::Phi | IrOp::Extract(_) => {}
            IrOp::Alu(alu) => {
                let dest = self.result(value);
                self.alu(alu, dest, value)?;
            }
            IrOp::Machine(machine) => self.machine(machine, value)?,
            op => return Err(unsupported(op)),
        }
        Ok(())
    }

    fn machine(&mut self, machine: Machine, value: Value) -> Result<(), Error> {
        let args = &self.shader[value].args;
        let op = match machine {
            Machine::Load(space, access) => return self.load(space, access, value),
            Machine::Store(space, access) => return self.store(space, access, args),
            Machine::Atomic(space, atomic) => return self.atomic(space, atomic, value),
            Machine::WorkgroupBarrier => Op::WorkgroupBarrier,
            Machine::MemoryBarrier => Op::MemoryBarrier,
            Machine::System(system) if system != SystemValue::Coverage => Op::System(system),
            Machine::Ballot => Op::Ballot,
            Machine::Shuffle => {
                self.shuffle(value);
                return Ok(());
            }
            Machine::Subgroup(alu, scan) => Op::Reduce(alu, scan),
            Machine::Derivative { axis, .. } => Op::Derivative(axis),
            Machine::Pack(packing) => Op::Pack(packing),
            Machine::Unpack { part, signed } => Op::Unpack { part, signed },
            Machine::CubeFace => Op::CubeFace,
            Machine::CubeCoordinate(axis) => Op::CubeCoordinate(axis),
            _ => return self.graphics(machine, value),
        };
        self.with_registers(op, value);
        Ok(())
    }

    /// Emits an operation that takes the instruction's arguments as they are, in registers.
    fn with_registers(&mut self, op: Op, value: Value) {
        let mut inst = Inst::marker(op);
        for (position, &arg) in self.shader[value].args.iter().enumerate() {
            inst.sources.push(match op.consumes(position) {
                true => self.private_copy(&[arg]),
                false => self.register(arg),
            });
        }
        inst.dest = self.is_wanted(value).then(|| self.result(value));
        self.program.insts.push(inst);
    }
}

fn unsupported(op: IrOp) -> Error {
    Error::Unsupported(format!("the operation `{op}`"))
}
