//! API-level intrinsics: locations, built-ins and descriptors. A pipeline lowers all of them to
//! [`crate::Machine`] intrinsics before code is generated.

use serde::{Deserialize, Serialize};

use crate::{Access, Atomic, Effect, ImageShape, Texture, Type};

/// A descriptor binding. Instructions take the array element as an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Binding {
    pub set: u16,
    pub binding: u16,
}

/// One word of the interface between stages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Slot {
    pub location: u8,
    pub component: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Interpolation {
    Flat,
    Perspective,
    Linear,
}

/// Where in the pixel a varying is evaluated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SamplePoint {
    Center,
    Centroid,
    /// `[sample]`
    Sample,
    /// `[x, y]`: float pixels from the centre.
    Offset,
}

/// A value that the API supplies. A number in the variant picks the component.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Builtin {
    /// Includes the first vertex or vertex offset.
    VertexIndex,
    /// Includes the first instance.
    InstanceIndex,
    BaseVertex,
    BaseInstance,
    DrawIndex,
    ViewIndex,
    FragCoord(u8),
    PointCoord(u8),
    /// The only Boolean one.
    FrontFacing,
    SampleId,
    SamplePosition(u8),
    SampleMask,
    PrimitiveId,
    Layer,
    ViewportIndex,
    ClipDistance(u8),
    CullDistance(u8),
    LocalInvocationId(u8),
    LocalInvocationIndex,
    GlobalInvocationId(u8),
    WorkgroupId(u8),
    WorkgroupCount(u8),
    SubgroupId,
}

/// One word that a shader produces.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Output {
    /// A varying, or a fragment shader's colour.
    Location(Slot),
    /// This component of the second colour for dual-source blending.
    SecondColor(u8),
    Position(u8),
    PointSize,
    ClipDistance(u8),
    CullDistance(u8),
    Layer,
    ViewportIndex,
    Depth,
    StencilReference,
    SampleMask,
}

/// Brackets list the arguments; `element` indexes the binding's array, and offsets are in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Api {
    /// A vertex attribute, converted to a 32-bit number.
    LoadAttribute(Slot),
    /// A fragment input; the arguments are the sample point's.
    LoadVarying {
        slot: Slot,
        interpolation: Interpolation,
        point: SamplePoint,
    },
    LoadBuiltin(Builtin),
    /// `[value]`. The SPIR-V reader stores each output once, last, outside all control flow.
    StoreOutput(Output),
    /// `[offset]`
    LoadPushConstant(Access),
    /// `[element, offset]`: a uniform or storage buffer.
    LoadBuffer(Binding, Access),
    /// `[element, offset, data...]`
    StoreBuffer(Binding, Access),
    /// `[element, offset, data...]`
    AtomicBuffer(Binding, Atomic),
    /// `[element]`: the bound range in bytes.
    BufferSize(Binding),
    /// Takes [`crate::TextureOperands`]. Reads of storage images, texel buffers and input
    /// attachments are fetches, whose `sampler` repeats `image`.
    Texture {
        image: Binding,
        sampler: Binding,
        texture: Texture,
    },
    /// `[element, level]`: four words, of which the first are the size on each axis (two for a
    /// cube), then the number of layers (of whole cubes) if arrayed.
    ImageSize(Binding, ImageShape),
    /// `[element]`
    ImageLevels(Binding, ImageShape),
    /// `[element]`
    ImageSamples(Binding, ImageShape),
    /// `[element, coordinates..., layer if arrayed, sample if multisampled, r, g, b, a]`
    StoreImage(Binding, ImageShape),
    /// `[element, coordinates..., layer if arrayed, sample if multisampled, data...]`
    AtomicImage(Binding, ImageShape, Atomic),
}

impl Api {
    pub fn result_type(&self) -> Type {
        match self {
            Self::LoadBuiltin(Builtin::FrontFacing) => Type::Bool,
            Self::LoadPushConstant(access) | Self::LoadBuffer(_, access) => {
                Type::words(access.count)
            }
            Self::Texture { .. } | Self::ImageSize(..) => Type::Tuple(4),
            Self::StoreOutput(_) | Self::StoreBuffer(..) | Self::StoreImage(..) => Type::Void,
            _ => Type::Word,
        }
    }

    pub fn effect(&self) -> Effect {
        match self {
            Self::LoadBuffer(_, access) if !access.read_only => Effect::Volatile,
            Self::Texture { texture, .. } if texture.volatile => Effect::Volatile,
            Self::StoreOutput(_)
            | Self::StoreBuffer(..)
            | Self::AtomicBuffer(..)
            | Self::StoreImage(..)
            | Self::AtomicImage(..) => Effect::Write,
            _ => Effect::Stable,
        }
    }
}
