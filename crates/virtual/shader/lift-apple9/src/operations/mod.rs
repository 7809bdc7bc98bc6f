//! What each instruction computes. Nothing here knows of waits or releases: see [`crate::hazards`].

mod compare;
mod float;
mod formats;
mod graphics;
mod group;
mod integer;
mod mask;
mod memory;
mod texture;

use std::ops::{Deref, DerefMut};

use russet_isa::apple9::{Barrier, DEPTH_TEST_DOMAIN, Field, Instruction, Op};
use russet_isa::{File, Named};
use russet_lanes::{Builder, Cause, Stage};
use russet_lift::Core;

/// An instruction that cannot run says why.
pub type Outcome = Result<(), Cause>;

/// An Apple9 shader core whose program is being built.
pub struct Lifter {
    core: Core,
    stage: Stage,
    /// Within the tile domain in which samples take their depth test.
    is_testing: bool,
}

impl Deref for Lifter {
    type Target = Core;
    fn deref(&self) -> &Core {
        &self.core
    }
}

impl DerefMut for Lifter {
    fn deref_mut(&mut self) -> &mut Core {
        &mut self.core
    }
}

/// A field's value, which must have a known meaning.
pub fn named<T: Named>(i: &Instruction, field: Field) -> Result<T, Cause> {
    i.named(field).ok_or_else(|| unknown_value(i, field))
}

pub fn unknown_value(i: &Instruction, field: Field) -> Cause {
    Cause::rule(format!(
        "has {}={:#x}, whose meaning no source gives",
        field.name(),
        i.get(field)
    ))
}

impl Lifter {
    pub fn new(b: Builder, stage: Stage) -> Self {
        let core = Core {
            b,
            exports_are_uniforms: stage == Stage::Preamble,
        };
        Self {
            core,
            stage,
            is_testing: false,
        }
    }

    pub fn finish(self) -> russet_lanes::Program {
        self.core.b.finish()
    }

    /// Lifts everything but the effect of jumps and stops, which belongs to the walk over the code.
    pub fn operation(&mut self, i: &Instruction) -> Outcome {
        use Op::*;
        if is_interface(i) {
            self.b.interface_instruction();
        }
        match i.op() {
            Fadd | Fmul | Ffma | Hadd | Hmul | Hfma | FmulCoefficient | Rcp | Rsqrt
            | SqrtFactor | SinFactor | Exp2 | Log2 | Rint | Floor | Ceil | Trunc | Dfdx | Dfdy => {
                self.float_arithmetic(i)
            }
            IntToFloat => self.int_to_float(i),
            FloatToInt => self.float_to_int(i)?,
            Cube => self.cube(i)?,
            Fmax | Fmin | FmaxOrdered | FminOrdered | Umax | Umin | Imax | Imin => self.extreme(i),
            Select => self.select(i)?,
            Compare | SelectPredicate => self.compare(i)?,
            Mov | Zero | Logic => self.copy_or_logic(i)?,
            Iadd | Isub | Imad | Imsub => self.add(i),
            Asr | AsrHigh => self.signed_shift(i),
            BitInsert | BitExtract | Funnel | ShlHigh | ShrHigh => self.bit_field(i),
            Popcount | BitReverse | FindMsb => self.bit_function(i),
            PackNorm => self.pack_norm(i)?,
            UnpackNorm => self.unpack_norm(i)?,
            PackFormat => self.pack_format(i)?,
            UnpackFormat => self.unpack_format(i)?,
            GetSpecial => self.special(i)?,
            SimdReduce | QuadReduce => self.reduce(i)?,
            SimdShuffle | QuadShuffle | SimdRotate | QuadRotate => self.shuffle(i),
            SimdBallot | QuadBallot => self.ballot(i)?,
            MatrixMad => self.matrix(i),
            If | Else | While | Break | Pop => self.change_mask(i),
            DeviceLoad | LocalLoad => self.load(i)?,
            DeviceStore | LocalStore => self.store(i)?,
            DeviceAtomic | LocalAtomic => self.atomic(i)?,
            FrameLoad | FrameStore | AtomicResult => self.frame_access(i)?,
            Texture => self.texture(i)?,
            ImageWrite => self.image_write(i),
            BlockStore => self.block_store(i)?,
            WriteCoverage | DepthStore => self.test_samples(i)?,
            TileLoad | TileStore => self.tile_access(i),
            StoreVarying => self.store_varying(i)?,
            Iterate | LoadCoefficient | InterpolationPosition => self.interpolation(i)?,
            BeginTile | EndTile if i.get(Field::Control) == DEPTH_TEST_DOMAIN.into() => {
                self.is_testing = i.op() == BeginTile
            }
            Op::Barrier if self.stage == Stage::Compute && is_threadgroup_barrier(i) => {
                self.b.barrier()
            }
            // Memory is coherent and pixels run in order, so fences have nothing to do.
            BeginTile | EndTile | Op::Barrier | Wait | JumpAny | JumpNone | Stop => {}
            LaunchMemory | LaunchEntry | LaunchFrame => {
                return Err(Cause::WrongStage("a launch record"));
            }
        }
        Ok(())
    }

    fn require(&self, stage: Stage, what: &'static str) -> Outcome {
        if self.stage == stage {
            Ok(())
        } else {
            Err(Cause::WrongStage(what))
        }
    }
}

fn is_interface(i: &Instruction) -> bool {
    use Op::*;
    match i.op() {
        Iterate
        | LoadCoefficient
        | InterpolationPosition
        | FmulCoefficient
        | StoreVarying
        | PackNorm
        | UnpackNorm
        | PackFormat
        | UnpackFormat
        | TileLoad
        | TileStore
        | BeginTile
        | EndTile
        | WriteCoverage
        | DepthStore
        | Wait => true,
        Mov | Zero => i.operand(0).file == File::Export,
        _ => false,
    }
}

/// The lowest bit is what sets the threadgroup barrier apart from both fences.
fn is_threadgroup_barrier(i: &Instruction) -> bool {
    i.get(Field::Barrier) & Barrier::Threadgroup as i64 & 1 != 0
}
