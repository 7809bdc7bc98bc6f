//! Writes reads of 2D textures as pure operations, which run with the program that asks for them.
//!
//! The code depends only on a [`Recipe`]. Sizes and addresses are resources, so one program serves
//! every texture of a kind.
//!
//! Invariant: a lane gets the bits that [`super::general`] gives it, but for which of two NaNs a
//! blend keeps.

mod axis;
mod filter;
mod lod;
mod operations;
mod parameters;
mod texels;

use russet_lanes::{Coordinates, Expansion, Resources, TextureAction, TextureRead, Value};
use russet_layout::{CompareFunction, MipFilter, NumberType, PixelFormat, Swizzle, Wrap};

use super::{Sampler, Texture, filters};
use operations::Operations;

/// Keeps fixed-point positions within a float's significand.
const MAX_EXTENT_PX: f32 = 16384.0;

/// All that the code for a texture and a sampler depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Recipe {
    format: PixelFormat,
    swizzle: Swizzle,
    wrap: [Wrap; 2],
    /// Whether magnified and minified lanes interpolate.
    interpolates: [bool; 2],
    mip: MipFilter,
    compare: CompareFunction,
    first_parameter: u16,
    /// The texels. For an sRGB format, the next is the table that decodes them.
    window: u8,
}

/// One read being written.
struct Writer<'a> {
    b: Operations<'a>,
    recipe: &'a Recipe,
    read: &'a TextureRead<Value>,
}

impl Recipe {
    /// Adds what the code will read to `resources`. `None` if only the texture unit can serve this.
    pub(crate) fn new<'space>(
        texture: &Texture<'space>,
        sampler: &Sampler,
        resources: &mut Resources<'space>,
    ) -> Option<Self> {
        let (wide, descriptor) = (texture.wide.as_ref()?, &sampler.descriptor);
        let (interpolates, mip) = filters(texture, descriptor);
        let wrap = [descriptor.wrap[0], descriptor.wrap[1]];
        let is_simple =
            |wrap| matches!(wrap, Wrap::Repeat | Wrap::ClampToEdge | Wrap::ClampToBorder);
        let fits = !wide.is_cut_short
            && !texture.format.channels.is_block()
            && texture.image.shape.samples == 1
            && texture
                .first_extent
                .iter()
                .all(|&size| size <= MAX_EXTENT_PX)
            && wrap.into_iter().all(is_simple)
            && !descriptor.unnormalized
            && (descriptor.anisotropy_log2 == 0 || !interpolates[1]);
        let recipe = Self {
            format: texture.format,
            swizzle: texture.swizzle,
            wrap,
            interpolates,
            mip,
            compare: descriptor.compare,
            first_parameter: i16::try_from(resources.parameters.len())
                .ok()?
                .cast_unsigned(),
            window: i8::try_from(resources.windows.len()).ok()?.cast_unsigned(),
        };
        fits.then(|| recipe.supply(texture, wide, sampler, resources))?;
        Some(recipe)
    }

    /// Whether any recipe could serve this read.
    pub fn may_serve<V>(read: &TextureRead<V>) -> bool {
        matches!(read.action, TextureAction::Sample | TextureAction::Fetch)
            && read.kind == Coordinates::D2
            && read.offsets.is_none()
    }

    /// The results of `read` in the lanes of `mask`, or `None` if it must stay an effect.
    pub fn expand(
        &self,
        b: &Expansion,
        read: &TextureRead<Value>,
        mask: Value,
    ) -> Option<[Value; 4]> {
        let writer = Writer {
            b: Operations(b),
            recipe: self,
            read,
        };
        let texel = match read.action {
            _ if !Self::may_serve(read) => return None,
            TextureAction::Fetch if self.wrap.contains(&Wrap::Repeat) => return None,
            TextureAction::Fetch => writer.fetch(mask),
            // Programs flush subnormals, and filtering does not.
            _ if self.blends() && self.has_wide_floats() && read.reference.is_none() => {
                return None;
            }
            _ => writer.sample(mask),
        };
        Some(writer.finish(texel))
    }

    fn blends(&self) -> bool {
        self.interpolates.contains(&true) || self.mip == MipFilter::Linear
    }

    fn has_wide_floats(&self) -> bool {
        self.format.number == NumberType::Float && self.format.channels.bits()[0] > 16
    }
}
