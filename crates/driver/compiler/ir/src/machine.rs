//! Machine-level intrinsics: what the code generator turns into Apple9 instructions.

use crate::{Access, Alu, Atomic, Effect, ImageShape, SamplePoint, Texture, Type};

/// Lanes in a SIMD group.
pub const SUBGROUP_SIZE: u32 = 32;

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
    LaneInSubgroup,
    SubgroupInGroup,
    /// The integer position of the pixel.
    Pixel(u8),
    /// Non-zero for a back face.
    BackFacing,
    /// The samples that the primitive covers.
    Coverage,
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

    /// `[value]`: writes this vertex output slot.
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
    /// `[sample mask, data...]`
    StoreTile {
        offset_words: u8,
        count: u8,
    },
    /// `[condition]`: the lanes for which it holds go on as helpers, and cover nothing.
    Demote,
    /// A Boolean.
    IsHelper,
    /// `[mask]`: the samples that stay covered.
    StoreCoverage,
    /// `[depth]`
    StoreDepth,

    /// Takes [`crate::TextureOperands`].
    Texture(Texture),
    /// `[table index, coordinates..., layer if arrayed, sample if multisampled, r, g, b, a]`
    StoreImage(ImageShape),
    /// `[table index, layer]`: writes the whole tile, from this offset in each sample.
    StoreBlock {
        shape: ImageShape,
        offset_words: u8,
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
}

impl Machine {
    pub fn result_type(&self) -> Type {
        match *self {
            Self::Load(_, access) => Type::words(access.count),
            Self::LoadTile { count, .. } => Type::words(count),
            Self::Texture(_) => Type::Tuple(4),
            Self::IsHelper => Type::Bool,
            Self::Atomic(..) => Type::Word,
            _ if self.effect() == Effect::Write => Type::Void,
            _ => Type::Word,
        }
    }

    pub fn effect(&self) -> Effect {
        match self {
            Self::Uniform(_) | Self::System(_) | Self::PerspectiveMultiply { .. } => Effect::Pure,
            Self::Load(_, access) if access.read_only => Effect::Stable,
            Self::Texture(texture) if !texture.volatile => Effect::Stable,
            Self::Iterate { .. } | Self::LoadFlat { .. } | Self::Derivative { .. } => {
                Effect::Stable
            }
            Self::Load(..)
            | Self::Texture(_)
            | Self::LoadTile { .. }
            | Self::IsHelper
            | Self::Ballot
            | Self::Shuffle
            | Self::Subgroup(..) => Effect::Volatile,
            Self::Store(..)
            | Self::Atomic(..)
            | Self::StoreVertexOutput(_)
            | Self::StoreTile { .. }
            | Self::Demote
            | Self::StoreCoverage
            | Self::StoreDepth
            | Self::StoreImage(_)
            | Self::StoreBlock { .. }
            | Self::WorkgroupBarrier
            | Self::MemoryBarrier => Effect::Write,
        }
    }
}
