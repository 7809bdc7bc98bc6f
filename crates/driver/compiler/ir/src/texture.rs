//! Texture reads, as both intrinsic levels describe them.

use crate::{Value, Values};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dimension {
    D1,
    D2,
    D3,
    Cube,
    Buffer,
    /// An input attachment; its coordinates are an offset from the fragment.
    Subpass,
}

impl Dimension {
    /// How many coordinates address one layer.
    pub fn coordinates(self) -> usize {
        match self {
            Self::D1 | Self::Buffer => 1,
            Self::D2 | Self::Subpass => 2,
            Self::D3 | Self::Cube => 3,
        }
    }
}

/// How a word is read as a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ScalarKind {
    Float,
    Signed,
    Unsigned,
}

/// What a shader declares about an image. A cube that is fetched from or stored to is addressed
/// as a 2D array of faces, and is declared as one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageShape {
    pub dimension: Dimension,
    pub arrayed: bool,
    pub multisampled: bool,
    pub texel: ScalarKind,
}

impl ImageShape {
    /// A single-sampled image without layers.
    pub const fn plain(dimension: Dimension, texel: ScalarKind) -> Self {
        Self {
            dimension,
            arrayed: false,
            multisampled: false,
            texel,
        }
    }
}

/// How the level is chosen, and what [`TextureOperands::lod`] means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TextureMode {
    /// From the derivatives of the coordinates.
    Implicit,
    /// The same, plus the float `lod`.
    Bias,
    /// The float `lod`.
    Lod,
    /// From `ddx` and `ddy`.
    Gradient,
    /// No sampler: integer coordinates, and `lod` is the integer level, or the sample if the
    /// image is multisampled.
    Fetch,
    /// This component of the four texels that a linear filter would read from the base level.
    Gather(u8),
    /// Gives the level that would be read and the unclamped level of detail, in words 0 and 1.
    QueryLod,
}

/// A texture read. It gives four words; a comparison gives its result in word 0, unless it gathers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Texture {
    pub shape: ImageShape,
    pub mode: TextureMode,
    pub has_compare: bool,
    pub has_min_lod: bool,
    pub has_offset: bool,
    /// A storage image, which the shader itself may be writing.
    pub volatile: bool,
}

/// The arguments of a texture read, by name.
#[derive(Clone, Debug)]
pub struct TextureOperands {
    /// The element of the binding (API level) or the index in the texture table (machine level).
    pub texture: Value,
    /// The same for the sampler; zero for a fetch.
    pub sampler: Value,
    /// [`Dimension::coordinates`] of them, already divided by any projector.
    pub coordinates: Values,
    /// For arrayed images: an unsigned integer, already rounded, but not yet clamped from above.
    pub layer: Option<Value>,
    /// For `Bias`, `Lod` and `Fetch`.
    pub lod: Option<Value>,
    /// For `Gradient`: one for each coordinate.
    pub ddx: Values,
    pub ddy: Values,
    pub compare: Option<Value>,
    pub min_lod: Option<Value>,
    /// Signed texel offsets: none, or one for each coordinate. Only a gather's may vary.
    pub offset: Values,
}

impl TextureOperands {
    pub fn new(texture: Value, sampler: Value, coordinates: &[Value]) -> Self {
        Self {
            texture,
            sampler,
            coordinates: Values::from_slice(coordinates),
            layer: None,
            lod: None,
            ddx: Values::new(),
            ddy: Values::new(),
            compare: None,
            min_lod: None,
            offset: Values::new(),
        }
    }

    /// The read that takes exactly these operands.
    pub fn describe(&self, shape: ImageShape, mode: TextureMode) -> Texture {
        Texture {
            shape,
            mode,
            has_compare: self.compare.is_some(),
            has_min_lod: self.min_lod.is_some(),
            has_offset: !self.offset.is_empty(),
            volatile: false,
        }
    }

    /// The instruction's argument list.
    pub fn pack(&self) -> Values {
        let mut args = Values::from_slice(&[self.texture, self.sampler]);
        args.extend_from_slice(&self.coordinates);
        args.extend(self.layer.into_iter().chain(self.lod));
        args.extend_from_slice(&self.ddx);
        args.extend_from_slice(&self.ddy);
        args.extend(self.compare.into_iter().chain(self.min_lod));
        args.extend_from_slice(&self.offset);
        args
    }
}

impl Texture {
    /// Names the arguments of an instruction that does this read.
    pub fn unpack(&self, args: &[Value]) -> TextureOperands {
        let mut rest = args.iter().copied().skip(2);
        let mut take = |present: bool, count: usize| -> Values {
            rest.by_ref()
                .take(if present { count } else { 0 })
                .collect()
        };
        let axes = self.shape.dimension.coordinates();
        let has_lod = matches!(
            self.mode,
            TextureMode::Bias | TextureMode::Lod | TextureMode::Fetch
        );
        let has_gradient = self.mode == TextureMode::Gradient;
        TextureOperands {
            texture: args[0],
            sampler: args[1],
            coordinates: take(true, axes),
            layer: take(self.shape.arrayed, 1).pop(),
            lod: take(has_lod, 1).pop(),
            ddx: take(has_gradient, axes),
            ddy: take(has_gradient, axes),
            compare: take(self.has_compare, 1).pop(),
            min_lod: take(self.has_min_lod, 1).pop(),
            offset: take(self.has_offset, axes),
        }
    }
}
