//! The machine IR's operations, and what the scheduler and the allocator must know about them.

use russet_ir::{Alu, Atomic, Axis, Packing, Sample, Scan, SystemValue, Unpacking, Width};

/// The largest integer that an operand field holds.
pub const MAX_INTEGER: u32 = 0xff;
pub const QUAD_LANES: u8 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    Float,
    Signed,
    Unsigned,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Equal,
    Less,
    Greater,
    /// Floats only: for integers it is the inverse of `Less`.
    GreaterOrEqual,
}

/// Compares the first two sources.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Test {
    pub number: Number,
    pub relation: Relation,
    pub inverted: bool,
}

impl Test {
    pub fn inverse(self) -> Self {
        Self {
            inverted: !self.inverted,
            ..self
        }
    }
}

/// A function of the special-function unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Function {
    Reciprocal,
    ReciprocalRoot,
    /// Times its argument, the square root.
    RootFactor,
    /// Times its argument, the sine of that many quarter turns.
    SineFactor,
    Exp2,
    Log2,
    RoundEven,
    Floor,
    Ceiling,
    Truncate,
}

/// How a shuffle finds the lane to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    Lane,
    /// This lane's number, with these bits flipped.
    Xor,
    /// This lane of the quad.
    InQuad,
}

/// What a device access moves, and the constants of `base + (index << shift) + offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transfer {
    pub width: Width,
    pub shift: u8,
    pub offset_bytes: i16,
}

/// What a fragment takes its turn at, in the order of its primitive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Domain {
    /// Opened by any fragment program that samples, tests or touches the tile.
    Pixels,
    /// The same, for a program that stores the tile to an image.
    Images,
    /// The same, for a program that reads other pixels of the tile.
    Neighbours,
    ColorReads,
    ColorWrites,
    DepthStencil,
}

/// Brackets list the sources. A *consumed* source must not be read again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    /// `[word]`, between any two files. Saving to the frame consumes the register.
    Copy,
    FAdd,
    FMul,
    FFma,
    /// `[iterated, w]`
    Project {
        coefficient: u8,
    },
    Min(Number),
    Max(Number),
    /// `[a, b, if true, if false]`; the test is not inverted.
    Select(Test),
    Function(Function),
    Derivative(Axis),
    ToFloat {
        signed: bool,
    },
    ToInteger {
        signed: bool,
    },
    /// `[low, high]`: two half floats.
    PackHalves,
    Pack(Packing),
    Unpack {
        part: Unpacking,
        signed: bool,
    },
    CubeFace,
    CubeCoordinate(Axis),

    IAdd,
    ISub,
    IMad,
    MultiplyWide {
        signed: bool,
    },
    And,
    Or,
    Xor,
    ShiftLeft,
    /// With a constant count it keeps only `bits` bits, unless that is zero.
    ShiftRight {
        bits: u8,
    },
    ShiftRightSigned,
    BitCount,
    BitReverse,
    FindMsb,

    System(SystemValue),
    /// `[base]` or `[base, index]`
    LoadDevice {
        transfer: Transfer,
        read_only: bool,
    },
    /// `[base, index, data]`
    StoreDevice(Transfer),
    /// `[base, word index or the immediate 0, data]`, all consumed.
    AtomicDevice(Atomic),
    /// `[word index]`
    LoadShared,
    /// `[word index, data]`; the data is consumed.
    StoreShared,
    /// `[word index, data]`, both consumed.
    AtomicShared(Atomic),
    /// `[word index]`, a register or an immediate.
    LoadPrivate,
    /// `[word index, data]`; the data is consumed.
    StorePrivate,
    WorkgroupBarrier,
    MemoryBarrier,

    /// `[word]`, consumed.
    Ballot,
    /// `[word, lane]`; the lane may be an immediate.
    Shuffle(Route),
    Reduce(Alu, Scan),

    /// `[word]`
    StoreVertexOutput {
        slot: u8,
    },
    /// `[]` or `[position]`
    Iterate {
        coefficient: u8,
    },
    LoadCoefficient {
        coefficient: u8,
    },
    /// `[sample or coverage]`, consumed.
    InterpolationPosition {
        centroid: bool,
    },
    /// `[sample mask]`, a register or the immediate 1.
    LoadTile {
        word: u8,
    },
    /// `[position]`
    LoadTileAt {
        word: u8,
        sample_mask: u8,
    },
    /// `[sample mask, data]`
    StoreTile {
        word: u8,
    },
    /// `[control word]`
    WriteCoverage {
        test: bool,
    },
    /// `[control word, depth]`, or without a depth `[control word]`.
    WriteDepthStencil {
        depth: bool,
        stencil: bool,
    },
    Acquire(Domain),
    Release(Domain),
    /// `[texture, sampler, parameters...]`: the components in the mask, packed.
    Sample {
        sample: Sample,
        components: u8,
    },
    /// `[image pair, parameters...]`
    StoreImage {
        float: bool,
    },
    /// `[parameters...]`
    StoreBlock {
        image: u8,
        format: u8,
        layered: bool,
        multisampled: bool,
    },

    /// `[a, b]`
    If(Test),
    Else,
    EndIf,
    Loop,
    /// `[a, b]` if it has a test. Nothing follows an untested break in its block.
    Break(Option<Test>),
    EndLoop,
}

/// How freely an instruction may move within its block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mobility {
    Free,
    /// Free, and its result comes late.
    Load,
    /// Its result comes late, and it keeps its order with other instructions that are not free.
    OrderedLoad,
    Fixed,
}

impl Op {
    pub fn is_control(self) -> bool {
        use Op::*;
        matches!(self, If(_) | Else | EndIf | Loop | Break(_) | EndLoop)
    }

    pub fn mobility(self) -> Mobility {
        use Op::*;
        match self {
            LoadDevice {
                read_only: true, ..
            }
            | LoadCoefficient { .. }
            | System(_) => Mobility::Load,
            Sample { sample, .. } if !sample.volatile => Mobility::Load,
            LoadDevice { .. }
            | Sample { .. }
            | LoadShared
            | LoadPrivate
            | LoadTile { .. }
            | LoadTileAt { .. } => Mobility::OrderedLoad,
            StoreDevice(_)
            | AtomicDevice(_)
            | StoreShared
            | AtomicShared(_)
            | StorePrivate
            | WorkgroupBarrier
            | MemoryBarrier
            | StoreTile { .. }
            | WriteCoverage { .. }
            | WriteDepthStencil { .. }
            | Acquire(_)
            | Release(_)
            | StoreImage { .. }
            | StoreBlock { .. } => Mobility::Fixed,
            _ if self.is_control() => Mobility::Fixed,
            _ => Mobility::Free,
        }
    }

    pub(super) fn needs_low_registers(self) -> bool {
        use Op::*;
        matches!(
            self,
            Project { .. }
                | CubeFace
                | System(_)
                | LoadShared
                | StoreShared
                | AtomicShared(_)
                | LoadPrivate
                | StorePrivate
                | Ballot
                | Shuffle(_)
                | Reduce(..)
        )
    }

    /// Whether part of the destination is written before the last source is read.
    pub fn writes_early(self) -> bool {
        matches!(self, Op::PackHalves | Op::Pack(Packing::Unorm4x8))
    }

    /// Whether the hardware releases the register in this source position, needed again or not.
    pub fn consumes(self, source: usize) -> bool {
        use Op::*;
        match self {
            AtomicDevice(_) | AtomicShared(_) | Ballot | InterpolationPosition { .. } => true,
            StoreShared | StorePrivate => source == 1,
            _ => false,
        }
    }
}
