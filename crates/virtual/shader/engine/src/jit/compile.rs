//! Lays out a program's machine code: the entry, each phase's loop over slices, and the branches.

use std::ops::Range;

use iced_x86::{Code, IcedError, Instruction, MemoryOperand, Register};
use russet_lanes::{BlockId, Exit, Lanes, Op, Value};

use super::abi::{self, field};
use super::assembler::{Assembler, Jump};
use super::registers::Registers;
use super::select::emit_step;
use super::threadgroup::Load;
use crate::HostIsa;
use crate::plan::{Place, Plan, PlannedBlock, PlannedEffect, Step, Work};

/// Why the code returned. `resume` is the offset to go on at.
pub enum Pause {
    Stop,
    Barrier(BlockId),
    OutOfFuel {
        block: usize,
        resume: u32,
    },
    /// With nowhere to resume, the program ends after these effects.
    Effects {
        block: usize,
        phase: usize,
        effects: Range<usize>,
        resume: Option<u32>,
    },
}

pub struct Compiled {
    pub code: Vec<u8>,
    pub constants: Vec<Lanes>,
    pub entries: Vec<u32>,
    pub pauses: Vec<Pause>,
}

struct Compiler {
    asm: Assembler,
    /// The offset of the code that returns to Rust.
    leave: u32,
    pauses: Vec<Pause>,
    jumps: Vec<(Jump, BlockId)>,
}

pub fn compile(plan: &Plan, isa: HostIsa) -> Result<Compiled, IcedError> {
    let mut compiler = Compiler {
        asm: Assembler::new(isa),
        leave: 0,
        pauses: Vec::new(),
        jumps: Vec::new(),
    };
    compiler.enter_and_leave();
    let mut starts_loop = vec![false; plan.blocks.len()];
    for (index, block) in plan.blocks.iter().enumerate() {
        block
            .exit
            .successors()
            .filter(|next| next.index() <= index)
            .for_each(|next| starts_loop[next.index()] = true);
    }
    let mut entries = Vec::new();
    for (index, block) in plan.blocks.iter().enumerate() {
        entries.push(compiler.block(index, block, starts_loop[index]));
    }
    for (jump, target) in compiler.jumps {
        compiler.asm.aim(jump, entries[target.index()]);
    }
    let (code, constants) = compiler.asm.finish()?;
    Ok(Compiled {
        code,
        constants,
        entries,
        pauses: compiler.pauses,
    })
}

impl Compiler {
    fn enter_and_leave(&mut self) {
        let asm = &mut self.asm;
        asm.emit(Instruction::with1(
            Code::VEX_Vldmxcsr_m32,
            field!(shader_float_mode),
        ));
        asm.emit(Instruction::with2(
            Code::Mov_r64_rm64,
            abi::UNIFORMS,
            field!(uniforms),
        ));
        asm.emit(Instruction::with2(
            Code::Mov_r64_rm64,
            abi::CONSTANTS,
            field!(constants),
        ));
        for register in abi::SAVED {
            asm.emit(Instruction::with1(Code::Push_r64, register));
        }
        asm.emit(Instruction::with2(
            Code::Mov_r64_rm64,
            abi::PARAMETERS,
            field!(parameters),
        ));
        asm.emit(Instruction::with1(Code::Jmp_rm64, abi::ENTRY));
        self.leave = asm.offset();
        for register in abi::SAVED.into_iter().rev() {
            asm.emit(Instruction::with1(Code::Pop_r64, register));
        }
        asm.emit(Instruction::with1(
            Code::VEX_Vldmxcsr_m32,
            field!(rust_float_mode),
        ));
        asm.emit(Ok(Instruction::with(Code::VEX_Vzeroupper)));
        asm.emit(Ok(Instruction::with(Code::Retnq)));
    }

    /// Gives the offset at which the block is entered.
    fn block(&mut self, index: usize, block: &PlannedBlock, starts_loop: bool) -> u32 {
        let entry = self.asm.offset();
        if block.interface_instructions > 0 {
            let count = block.interface_instructions.cast_signed();
            self.asm.emit(Instruction::with2(
                Code::Add_rm64_imm32,
                field!(interface_instructions),
                count,
            ));
        }
        self.asm.emit(Instruction::with2(
            Code::Sub_rm64_imm32,
            field!(fuel),
            block.instructions.cast_signed(),
        ));
        if starts_loop {
            let resume = self.asm.offset() + SHORT_JUMP_BYTES + PAUSE_BYTES;
            self.asm
                .emit(Instruction::with_branch(Code::Jns_rel8_64, resume.into()));
            self.pause(Pause::OutOfFuel {
                block: index,
                resume,
            });
        }
        for (number, phase) in block.phases.iter().enumerate() {
            let rest = &block.phases[number + 1..];
            let condition = match block.exit {
                Exit::Branch { condition, .. } if rest.is_empty() => Some(condition),
                _ => None,
            };
            self.slices(&phase.steps, &block.places, condition);
            let is_end =
                block.exit == Exit::Stop && rest.iter().all(|phase| phase.effects.is_empty());
            self.effects(index, number, &phase.effects, is_end);
        }
        self.exit(index, block.exit);
        entry
    }

    /// Pauses once for each run of effects that only Rust can perform.
    fn effects(&mut self, block: usize, phase: usize, effects: &[PlannedEffect], is_end: bool) {
        let pause = |this: &mut Self, effects: Range<usize>, is_end: bool| {
            if !effects.is_empty() {
                let resume = (!is_end).then_some(this.asm.offset() + PAUSE_BYTES);
                this.pause(Pause::Effects {
                    block,
                    phase,
                    effects,
                    resume,
                });
            }
        };
        let mut first = 0;
        for (index, effect) in effects.iter().enumerate() {
            let Some(load) = Load::of(effect) else {
                continue;
            };
            pause(self, first..index, false);
            first = index + 1;
            let failures = load.emit(&mut self.asm);
            let done = self.asm.jump(Code::Jmp_rel32_64);
            failures.into_iter().for_each(|jump| self.asm.land(jump));
            pause(self, index..first, false);
            self.asm.land(done);
        }
        pause(self, first..effects.len(), is_end);
    }

    fn exit(&mut self, index: usize, exit: Exit) {
        let follows = |next: BlockId| next.index() == index + 1;
        match exit {
            Exit::Stop => self.pause(Pause::Stop),
            Exit::Barrier(next) => self.pause(Pause::Barrier(next)),
            Exit::Jump(next) if follows(next) => {}
            Exit::Jump(next) => self.jump(Code::Jmp_rel32_64, next),
            Exit::Branch { any, none, .. } => {
                self.asm.emit(Instruction::with2(
                    Code::Mov_r32_rm32,
                    Register::EAX,
                    field!(taken),
                ));
                self.asm.emit(Instruction::with2(
                    Code::Test_rm32_r32,
                    field!(threads),
                    Register::EAX,
                ));
                let (jump, target, otherwise) = if follows(any) {
                    (Code::Je_rel32_64, none, any)
                } else {
                    (Code::Jne_rel32_64, any, none)
                };
                self.jump(jump, target);
                self.exit(index, Exit::Jump(otherwise));
            }
        }
    }

    /// Runs the steps on each slice that holds a thread, and collects the lanes where `condition` holds.
    fn slices(&mut self, steps: &[Step], places: &[Place], condition: Option<Value>) {
        if steps.is_empty() && condition.is_none() {
            return;
        }
        let (asm, first_lane) = (&mut self.asm, abi::FIRST_LANE_LOW);
        if condition.is_some() {
            asm.emit(Instruction::with2(Code::Mov_rm32_imm32, field!(taken), 0));
        }
        let top = asm.start_slices();
        if steps.iter().any(|step| {
            matches!(
                step.work,
                Work::Compute(Op::Coefficient { .. } | Op::Interpolate { .. })
            )
        }) {
            for (quad, &pointer) in abi::QUAD_POINTERS[..asm.slice_lanes() / 4]
                .iter()
                .enumerate()
            {
                // A pointer for every four lanes: two bytes a lane.
                let at = field!(quads).displacement + (quad * size_of::<usize>()) as i64;
                let entry = MemoryOperand::with_base_index_scale_displ_size(
                    abi::ENVIRONMENT,
                    abi::FIRST_LANE,
                    2,
                    at,
                    1,
                );
                asm.emit(Instruction::with2(Code::Mov_r64_rm64, pointer, entry));
            }
        }
        let mut registers = Registers::new(asm, places, steps, condition);
        steps
            .iter()
            .for_each(|step| emit_step(&mut registers, step));
        if let Some(condition) = condition.map(|condition| registers.load(condition)) {
            asm.top_bits(condition);
            asm.emit(Instruction::with3(
                Code::VEX_Shlx_r32_rm32_r32,
                Register::EAX,
                Register::EAX,
                first_lane,
            ));
            asm.emit(Instruction::with2(
                Code::Or_rm32_r32,
                field!(taken),
                Register::EAX,
            ));
        }
        asm.end_slices(top);
    }

    /// Takes [`PAUSE_BYTES`].
    fn pause(&mut self, pause: Pause) {
        self.asm.emit(Instruction::with2(
            Code::Mov_r32_imm32,
            Register::EAX,
            self.pauses.len() as u32,
        ));
        self.asm.emit(Instruction::with_branch(
            Code::Jmp_rel32_64,
            self.leave.into(),
        ));
        self.pauses.push(pause);
    }

    fn jump(&mut self, code: Code, target: BlockId) {
        self.jumps.push((self.asm.jump(code), target));
    }
}

/// A move of a 32-bit immediate and a jump of a 32-bit distance.
const PAUSE_BYTES: u32 = 10;
const SHORT_JUMP_BYTES: u32 = 2;
