//! Machine-level intrinsics: what the code generator turns into Apple9 instructions.

use crate::{Access, Alu, Atomic, Effect, SamplePoint, Texture, Type};

/// Lanes in a SIMD group.
pub const SUBGROUP_SIZE: u32 = 32;

/// The coefficient that holds 1/W.
pub const INVERSE_W_COEFFICIENT: u8 = 0;

/// An address space. Offsets are unsigned bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    /// The address is `[base low, base high, offset]`.
    Global,
    /// The address is `[offset]`.
    Shared,
    /// The address is `[offset]`, below [`crate::Info::private_bytes`].
    Private,
}

/// A word that the hardware supplies. A number in the variant picks the axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SystemValue {
    VertexId,
    InstanceId,
    ThreadInGrid(u8),
    ThreadInGroup(u8),
    ThreadIndexInGroup,
    GroupInGrid(u8),
    GroupSize(u8),
    LaneInSubgroup,
    SubgroupInGroup,
    /// The integer position of the pixel.
    Pixel(u8),
    /// Non-zero for a back face.
    BackFacing,
    /// The samples that the primitive covers; none in a helper lane.
    Coverage,
    Layer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Axis {
    X,
    Y,
}

/// Which lanes a subgroup reduction combines for each lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scan {
    /// All active lanes of its cluster of this many.
    Reduce(u8),
    Inclusive,
    Exclusive,
}

/// A format that the hardware packs floats into, clamping and rounding them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Packing {
    Unorm4x8,
    Unorm2x16,
    Rgb10A2,
    Rg11B10Float,
}

/// Which two normalised numbers of a word the hardware turns into floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unpacking {
    LowBytes,
    HighBytes,
    Halves,
}

/// One texture instruction, as the code generator makes it from a [`Texture`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sample {
    /// The hardware's sample mode.
    pub mode: u16,
    pub kind: SampleKind,
    /// Bit n is set if parameter word n is among the arguments.
    pub parameters: u16,
    pub offset: [i8; 3],
    pub volatile: bool,
}

/// What a [`Sample`] returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SampleKind {
    Filter,
    /// A texel fetch or a depth comparison.
    FetchOrCompare,
    Gather(u8),
    QueryLod,
}

impl SampleKind {
    pub fn is_gather(self) -> bool {
        matches!(self, Self::Gather(_))
    }
}

/// Brackets list the arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Machine {
    /// This word of the uniform file.
    Uniform(u16),
    System(SystemValue),
    /// `[address...]`
    Load(Space, Access),
    /// `[address..., data...]`
    Store(Space, Access),
    /// `[address..., data...]`
    Atomic(Space, Atomic),

    /// `[value]`: writes this vertex output slot, once, outside control flow.
    StoreVertexOutput(u8),
    /// Evaluates a coefficient's plane; the arguments are the sample point's.
    Iterate {
        coefficient: u8,
        point: SamplePoint,
    },
    /// `[iterated, w]`: the perspective multiply for this coefficient.
    PerspectiveMultiply {
        coefficient: u8,
    },
    /// The provoking vertex's word.
    LoadFlat {
        coefficient: u8,
    },
    /// `[sample mask]`: raw words of this pixel's tile memory.
    LoadTile {
        offset_words: u8,
        count: u8,
    },
    /// `[x | y << 16]`: a raw word of any pixel of the tile.
    LoadTileAt {
        offset_words: u8,
        sample_mask: u8,
    },
    /// `[sample mask, data...]`. Killed samples are written too, unless the mask leaves them out.
    StoreTile {
        offset_words: u8,
        count: u8,
    },
    /// `[condition]`: the lanes for which it holds go on as helpers, and cover nothing. A pipeline
    /// lowers it to [`Self::WriteCoverage`].
    Demote,
    /// A Boolean. A pipeline lowers it along with [`Self::Demote`].
    IsHelper,
    /// `[affected samples, live samples]`: kills the affected samples that are not live. With
    /// `test`, the others take their depth and stencil test.
    WriteCoverage {
        test: bool,
    },
    /// `[live samples, depth if written, stencil if written]`: tests the samples with these values.
    WriteDepthStencil {
        depth: bool,
        stencil: bool,
    },

    /// Takes [`crate::TextureOperands`], of a 2D, 3D or cube image. The layer is in range, and
    /// `lod` includes the sampler's bias.
    Texture(Texture),
    /// `[table index, x, y, r, g, b, a]`: writes a texel of a 2D image.
    StoreImage {
        float: bool,
    },
    /// `[x, y, layer, byte offset in each sample]`: writes the whole tile through this table entry.
    StoreBlock {
        image: u8,
        format: u8,
        layered: bool,
        multisampled: bool,
    },
    /// `[one float for each channel]`
    Pack(Packing),
    /// `[word]`: two floats.
    Unpack {
        part: Unpacking,
        signed: bool,
    },

    /// Waits for the whole workgroup, and orders its accesses to shared memory.
    WorkgroupBarrier,
    /// Orders this invocation's accesses to global memory and images.
    MemoryBarrier,

    /// `[value]`
    Derivative {
        axis: Axis,
        coarse: bool,
    },
    /// `[condition]`: a bit for each active lane for which it holds.
    Ballot,
    /// `[value, lane]`: that lane's value.
    Shuffle,
    /// `[value]`: combines lanes with a commutative operation on words.
    Subgroup(Alu, Scan),

    // The code generator makes the rest from the intrinsics above.
    /// `[texture index, sampler index, parameter words...]`: four words.
    Sample(Sample),
    /// `[x, y, z]`: the size of the major axis, and the face.
    CubeFace,
    /// `[x, y, z]`: half the coordinate along this axis of the face.
    CubeCoordinate(Axis),
    /// `[sample]`, or `[coverage]` for the centroid: a position for [`Self::IterateAt`].
    InterpolationPosition {
        centroid: bool,
    },
    /// `[position]`
    IterateAt {
        coefficient: u8,
    },
}

impl Machine {
    pub fn result_type(&self) -> Type {
        match *self {
            Self::Load(_, access) => Type::words(access.count),
            Self::LoadTile { count, .. } => Type::words(count),
            Self::Texture(_) | Self::Sample(_) => Type::Tuple(4),
            Self::Unpack { .. } | Self::CubeFace => Type::Tuple(2),
            Self::IsHelper => Type::Bool,
            Self::Atomic(..) => Type::Word,
            _ if self.effect() == Effect::Write => Type::Void,
            _ => Type::Word,
        }
    }

    pub fn effect(&self) -> Effect {
        match self {
            Self::Uniform(_)
            | Self::System(_)
            | Self::PerspectiveMultiply { .. }
            | Self::Pack(_)
            | Self::Unpack { .. }
            | Self::CubeFace
            | Self::CubeCoordinate(_) => Effect::Pure,
            Self::Load(_, access) if access.read_only => Effect::Stable,
            Self::Texture(texture) if !texture.volatile => Effect::Stable,
            Self::Sample(sample) if !sample.volatile => Effect::Stable,
            Self::Iterate { .. }
            | Self::IterateAt { .. }
            | Self::InterpolationPosition { .. }
            | Self::LoadFlat { .. }
            | Self::Derivative { .. } => Effect::Stable,
            Self::Load(..)
            | Self::Texture(_)
            | Self::Sample(_)
            | Self::LoadTile { .. }
            | Self::LoadTileAt { .. }
            | Self::IsHelper
            | Self::Ballot
            | Self::Shuffle
            | Self::Subgroup(..) => Effect::Volatile,
            Self::Store(..)
            | Self::Atomic(..)
            | Self::StoreVertexOutput(_)
            | Self::StoreTile { .. }
            | Self::Demote
            | Self::WriteCoverage { .. }
            | Self::WriteDepthStencil { .. }
            | Self::StoreImage { .. }
            | Self::StoreBlock { .. }
            | Self::WorkgroupBarrier
            | Self::MemoryBarrier => Effect::Write,
        }
    }
}
