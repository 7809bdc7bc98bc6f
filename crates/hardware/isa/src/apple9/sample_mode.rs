//! The texture instruction's mode field, and where each mode finds its parameters.
//!
//! The field has no known structure, so this is a table of the values that the tested driver emits.
//!
//! | Export word | Holds |
//! |---|---|
//! | 0, 1 | Coordinates: floats, or integers for a fetch. For a cube, within the face |
//! | 2 | The depth to compare with, a volume's third coordinate, or sample and layer |
//! | 3 | A signed level of detail in 64ths at bit 16, above the layer, the face or a minimum level |
//! | 4 on | Gradients: each coordinate's along x, then along y |

/// The kind of image that a mode addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Flat,
    Layered,
    Volume,
    Cube,
    LayeredCube,
}

/// Where the level of detail comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Implicit,
    Bias,
    BiasAndMinimum,
    Explicit,
    Gradient,
    GradientAndMinimum,
    Fetch,
    FetchSample,
}

/// What a value of the mode field means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SampleMode {
    pub shape: Shape,
    pub level: Level,
    pub compares: bool,
    /// The instruction's texel offsets apply.
    pub has_offset: bool,
}

/// Added to a mode that filters, it compares.
const COMPARE: u16 = 0x20;

/// Each known mode, and its variant with a texel offset.
#[rustfmt::skip]
const MODES: &[(Shape, Level, u16, Option<u16>)] = {
    use {Level::*, Shape::*};
    &[
        (Flat,        Implicit,           0x0000, Some(0x0201)),
        (Flat,        Bias,               0x0004, Some(0x0281)),
        (Flat,        BiasAndMinimum,     0x0804, None),
        (Flat,        Explicit,           0x0100, Some(0x0211)),
        (Flat,        Gradient,           0x0104, Some(0x0209)),
        (Flat,        GradientAndMinimum, 0x0114, Some(0x0249)),
        (Flat,        Fetch,              0x2480, None),
        (Flat,        FetchSample,        0x1480, None),
        (Layered,     Bias,               0x040c, None),
        (Layered,     Explicit,           0x0508, Some(0x0651)),
        (Layered,     Gradient,           0x050c, None),
        (Layered,     GradientAndMinimum, 0x051c, None),
        (Layered,     Fetch,              0x24a0, None),
        (Layered,     FetchSample,        0x14a0, None),
        (Volume,      Implicit,           0x0180, Some(0x0291)),
        (Volume,      Bias,               0x0190, Some(0x0299)),
        (Volume,      Explicit,           0x2188, Some(0x0219)),
        (Volume,      Gradient,           0x019c, Some(0x0319)),
        (Volume,      Fetch,              0x0198, None),
        (Cube,        Bias,               0x0014, None),
        (Cube,        Explicit,           0x0300, None),
        (LayeredCube, Bias,               0x001c, None),
        (LayeredCube, Explicit,           0x0308, None),
    ]
};

impl SampleMode {
    /// Where the level of detail lies in word 3, and its width.
    pub const LOD_SHIFT: u32 = 16;
    pub const LOD_BITS: u32 = 12;
    pub const LOD_FRACTION_BITS: u32 = 6;
    /// Where a cube array's face, or a multisampled image's sample, lies above the layer.
    pub const ABOVE_LAYER_SHIFT: u32 = 12;
    pub const FIRST_GRADIENT_WORD: usize = 4;

    /// The value of the mode field, if a source shows one.
    pub fn encode(self) -> Option<u16> {
        let &(.., plain, with_offset) = MODES
            .iter()
            .find(|row| (row.0, row.1) == (self.shape, self.level))?;
        let code = if self.has_offset { with_offset? } else { plain };
        let can_compare = match self.level {
            Level::Implicit | Level::Bias | Level::Explicit | Level::Gradient => {
                self.shape == Shape::Flat || !self.has_offset && self.shape != Shape::Volume
            }
            _ => false,
        };
        (can_compare || !self.compares).then_some(if self.compares { code | COMPARE } else { code })
    }

    pub fn decode(code: u16) -> Option<Self> {
        let (shape, level, has_offset, base) =
            [code, code & !COMPARE].into_iter().find_map(|base| {
                let &(shape, level, plain, _) = MODES
                    .iter()
                    .find(|row| row.2 == base || row.3 == Some(base))?;
                Some((shape, level, plain != base, base))
            })?;
        let mode = Self {
            shape,
            level,
            compares: base != code,
            has_offset,
        };
        (mode.encode() == Some(code)).then_some(mode)
    }

    /// Bit n is set if the mode needs export word n.
    pub fn parameter_words(self) -> u16 {
        let is_volume = self.shape == Shape::Volume;
        let third = is_volume || self.compares || self.level == Level::FetchSample;
        let fourth = match self.level {
            Level::Implicit | Level::FetchSample => false,
            Level::Gradient => self.shape == Shape::Layered,
            _ => true,
        };
        let gradients = match self.level {
            Level::Gradient | Level::GradientAndMinimum if is_volume => 0b11_1111,
            Level::Gradient | Level::GradientAndMinimum => 0b1111,
            _ => 0,
        };
        0b11 | u16::from(third) << 2
            | u16::from(fourth) << 3
            | gradients << Self::FIRST_GRADIENT_WORD
    }
}
