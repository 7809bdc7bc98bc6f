//! Reads the fields of texture and sampler descriptors from inside a shader.

use russet_ir::{Access, Builder, Value, Values, Wide};
use russet_isa::apple9::SampleMode;
use russet_layout::descriptor::tables::{APPLE9_SAMPLER, APPLE9_TEXTURE};
use russet_layout::descriptor::{DescriptorBytes, Field, MipFilter};

use crate::Options;

/// Levels of detail are counted in steps of this many to a level.
pub const LOD_STEPS: f32 = (1 << SampleMode::LOD_FRACTION_BITS) as f32;

/// One entry of the texture table or the sampler table.
struct Entry<'a, 's> {
    b: &'a Builder<'s>,
    table: Wide,
    offset: Value,
}

impl<'a, 's> Entry<'a, 's> {
    fn new(b: &'a Builder<'s>, table_word: u16, index: Value) -> Self {
        Self {
            b,
            table: b.uniform_wide(table_word),
            offset: b.imul(index, size_of::<DescriptorBytes>() as u32),
        }
    }

    fn field(&self, field: Field) -> Value {
        let b = self.b;
        let (first_word, first_bit) = (field.start_bit as u32 / 32, field.start_bit as u32 % 32);
        let word = |word: u32| {
            let offset = b.iadd(self.offset, 4 * word);
            b.load_global(Access::words(1).read_only(), self.table, offset)[0]
        };
        let mut bits = b.ushr(word(first_word), first_bit);
        if first_bit + field.bits > 32 {
            bits = b.ior(bits, b.ishl(word(first_word + 1), 32 - first_bit));
        }
        b.iadd(b.unsigned_field(bits, 0, field.bits), field.bias as u32)
    }
}

/// What a texture descriptor says of its view.
pub struct View<'a, 's>(Entry<'a, 's>);

impl<'a, 's> View<'a, 's> {
    pub fn new(b: &'a Builder<'s>, options: &Options, index: Value) -> Self {
        Self(Entry::new(b, options.texture_table_word, index))
    }

    /// The size, as floats, of one of the view's levels on its first `axes` axes.
    pub fn size(&self, level: Value, axes: usize) -> Values {
        let b = self.0.b;
        let level = b.iadd(level, self.0.field(APPLE9_TEXTURE.level));
        let fields = [
            APPLE9_TEXTURE.width,
            APPLE9_TEXTURE.height,
            APPLE9_TEXTURE.layers,
        ];
        let size = |&field| b.u2f(b.umax(b.ushr(self.0.field(field), level), 1));
        fields[..axes].iter().map(size).collect()
    }

    /// The view's last level, counted from its first, as a float.
    pub fn last_level(&self) -> Value {
        let [first, last] =
            [APPLE9_TEXTURE.level, APPLE9_TEXTURE.last_level].map(|f| self.0.field(f));
        self.0.b.u2f(self.0.b.isub(last, first))
    }
}

/// What a sampler descriptor says about the choice of levels.
pub struct Sampler<'a, 's>(Entry<'a, 's>);

impl<'a, 's> Sampler<'a, 's> {
    pub fn new(b: &'a Builder<'s>, options: &Options, index: Value) -> Self {
        Self(Entry::new(b, options.sampler_table_word, index))
    }

    pub fn clamp(&self, lod: Value) -> Value {
        let b = self.0.b;
        let limit = |field| b.fmul(b.u2f(self.0.field(field)), 1.0 / LOD_STEPS);
        b.fclamp(
            lod,
            limit(APPLE9_SAMPLER.min_lod),
            limit(APPLE9_SAMPLER.max_lod),
        )
    }

    pub fn has_mip_filter(&self, filter: MipFilter) -> Value {
        self.0
            .b
            .ieq(self.0.field(APPLE9_SAMPLER.mip), filter as u32)
    }
}
