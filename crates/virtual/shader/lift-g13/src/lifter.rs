//! Walks a program in address order and hands each instruction to the module of its kind.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};

use russet_isa::g13::{Field, Instruction, Op};
use russet_isa::{Named, Operand, Size};
use russet_lanes::{Builder, Cause, Label, Program, Stage, SystemValue, Word};
use russet_lift::Core;
use russet_memory::GpuVa;

use crate::flow::{Flow, Site};

#[rustfmt::skip]
const INTERFACE: [Op; 12] = {
    use Op::*;
    [Iterate, IterateProjected, LoadPlane, StoreOutput, NoOutputs, LoadTile, StoreTile, WaitPixel,
     ReleasePixel, SampleMask, EmitDepthStencil, Wait]
};

/// The samples of a fragment that the shader has not killed.
pub const COVERAGE: Word = Word::State(u16::MAX);

/// The registers that a vertex shader starts with.
const VERTEX_INPUTS: [(Operand, SystemValue); 2] = [
    (Operand::register(5), SystemValue::VertexId),
    (Operand::register(6), SystemValue::InstanceId),
];

pub type Outcome<T = ()> = Result<T, Cause>;

pub struct Lifter<'a> {
    core: Core,
    pub stage: Stage,
    pub flow: &'a Flow,
    pub labels: BTreeMap<GpuVa, Label>,
}

impl Deref for Lifter<'_> {
    type Target = Core;

    fn deref(&self) -> &Core {
        &self.core
    }
}

impl DerefMut for Lifter<'_> {
    fn deref_mut(&mut self) -> &mut Core {
        &mut self.core
    }
}

/// The value of an enumerated field.
pub fn named<T: Named>(instruction: &Instruction, field: Field) -> Outcome<T> {
    instruction.named(field).ok_or_else(|| reserved(field))
}

pub fn reserved(field: Field) -> Cause {
    Cause::rule(format!(
        "has a reserved value in its `{}` field",
        field.name()
    ))
}

pub fn lift(b: Builder, flow: &Flow, stage: Stage) -> Program {
    let mut core = Core {
        b,
        exports_are_uniforms: false,
    };
    let labels = flow
        .targets
        .iter()
        .map(|&target| (target, core.b.label()))
        .collect();
    let mut lifter = Lifter {
        core,
        stage,
        flow,
        labels,
    };
    lifter.preload();
    let mut falls_to = Some(flow.entry);
    for (&at, site) in &flow.sites {
        if let Some(elsewhere) = falls_to.filter(|&next| next != at) {
            lifter.core.b.jump(lifter.labels[&elsewhere]);
        }
        lifter.site(at, site);
        falls_to = site.next;
    }
    if let Some(elsewhere) = falls_to {
        lifter.core.b.jump(lifter.labels[&elsewhere]);
    }
    lifter.core.b.finish()
}

impl Lifter<'_> {
    fn preload(&mut self) {
        match self.stage {
            Stage::Vertex => {
                for (register, input) in VERTEX_INPUTS {
                    let value = self.b.input(input);
                    self.write(register, value);
                }
            }
            Stage::Fragment => {
                let coverage = self.b.input(SystemValue::CoverageMask);
                self.b.write(COVERAGE, coverage);
            }
            Stage::Compute | Stage::Preamble => {}
        }
    }

    fn site(&mut self, at: GpuVa, site: &Site) {
        if let Some(&label) = self.labels.get(&at) {
            self.b.bind(label);
            if site.nesting.all_active {
                let all = self.b.constant(u32::MAX);
                self.b.set_exec(all);
            }
        }
        let length = site
            .instruction
            .as_ref()
            .map_or(2, |instruction| instruction.length_bytes());
        self.b.instruction(at, length as u64);
        let instruction = site.instruction.as_ref().map_err(Cause::clone);
        if let Err(cause) =
            instruction.and_then(|instruction| self.instruction(at, site, instruction))
        {
            self.b.trap(cause);
        }
    }

    fn instruction(&mut self, at: GpuVa, site: &Site, i: &Instruction) -> Outcome {
        use Op::*;
        let is_misaligned =
            |o: &&Operand| o.file.is_storage() && o.size != Size::Half && o.number % 2 == 1;
        if let Some(operand) = i.operands().iter().find(is_misaligned) {
            return Err(Cause::rule(format!(
                "names the misaligned register {operand}"
            )));
        }
        if INTERFACE.contains(&i.op()) {
            self.b.interface_instruction();
        }
        match i.op() {
            ReadSpecial => self.read_special(i)?,
            Iadd | Isub | Imadd | Imsub => self.add(i),
            Constant | Logic | InsertBits | ExtractBits | ExtractPair | ShiftLeftHigh
            | ShiftRightHigh | ShiftRightSigned | ShiftRightSignedHigh | ReverseBits
            | CountBits | HighestBit | Interleave => self.bitwise(i),
            Select => self.select(i)?,
            Convert => self.convert(i)?,
            Fadd | Fmul | Ffma | Hadd | Hmul | Hfma | Floor | Ceil | Trunc | RoundEven
            | Reciprocal | ReciprocalSqrt | SqrtFactor | Log2 | Exp2 | SineFold | SineFactor
            | DerivativeX | DerivativeY => self.float_arithmetic(i),
            Ballot => self.ballot(i)?,
            Shuffle => self.shuffle(i)?,
            Reduce | Prefix => self.reduce(i)?,
            If | Else | While | Pop => self.nest(i, site.nesting)?,
            JumpIfAny | JumpIfNone | Call => self.jump(at, i),
            Return => self.return_from_call(i)?,
            Stop => self.stop(site.next.is_some()),
            Barrier => self.b.barrier(),
            Wait | Fence | NoOutputs | WaitPixel | ReleasePixel => {}
            Load | LoadLocal | LoadStack => self.load(i)?,
            Store | StoreLocal | StoreStack => self.store(i)?,
            Atomic | AtomicLocal => self.atomic(i)?,
            AdjustStack => self.adjust_stack(i)?,
            StoreUniform => self.store_uniform(i)?,
            BindTexture | BindSampler => self.bind_descriptor(i)?,
            Sample | Fetch => self.read_texture(i)?,
            StoreImage => self.store_image(i)?,
            StoreBlock => self.store_block(i)?,
            LoadTile => self.load_tile(i)?,
            StoreTile => self.store_tile(i)?,
            Iterate | IterateProjected => self.iterate(i)?,
            LoadPlane => self.load_plane(i)?,
            StoreOutput => self.store_output(i)?,
            SampleMask => self.sample_mask(i),
            EmitDepthStencil => self.emit_depth_stencil(i),
            Trap => return Err(Cause::rule("is a trap")),
            CallIndirect => {
                return Err(Cause::rule(
                    "calls through a register, which the model cannot follow",
                ));
            }
            Doorbell | SkipDoorbell | JumpIfIncomplete | MapStack | UnmapStack => {
                return Err(Cause::rule(
                    "belongs in the helper program, which the model does not run",
                ));
            }
        }
        Ok(())
    }

    /// Refuses `what` outside `stage`.
    pub fn require(&self, stage: Stage, what: &'static str) -> Outcome {
        if self.stage == stage {
            Ok(())
        } else {
            Err(Cause::WrongStage(what))
        }
    }
}
