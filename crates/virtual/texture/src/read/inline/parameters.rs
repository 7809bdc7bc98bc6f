//! The words that the code reads of a texture and a sampler: first those of [`Whole`], then a table
//! by level for each of [`OfLevel`].

use russet_lanes::{LOOK_UP_WORDS, Op, Resources, Value};
use russet_layout::format::numbers::SRGB_TO_LINEAR;
use russet_layout::{MipFilter, SamplerDescriptor};
use russet_memory::Window;

use super::{Recipe, Writer};
use crate::read::wide::{LevelOf, WideTexture};
use crate::read::{Sampler, Texture};

#[derive(Clone, Copy)]
pub(super) enum Whole {
    /// Floats.
    LeastLod,
    GreatestLod,
    ExtraLevels,
    LastLayer,
    LayerBytes,
    /// The first of four channels, in filter units.
    Border,
}

const WHOLE_WORDS: u16 = Whole::Border as u16 + 4;

/// Each of the first three has a word for either axis.
#[derive(Clone, Copy)]
pub(super) enum OfLevel {
    /// A float.
    Size = 0,
    LastTexel = 2,
    TileMask = 4,
    TileHeightLog2 = 6,
    RowPixels,
    FirstIndex,
}

const LEVEL_WORDS: usize = OfLevel::FirstIndex as usize + 1;

fn level_words(level: &LevelOf<i32>) -> [i32; LEVEL_WORDS] {
    let [width, height, _] = level.extent;
    let float = |size: i32| (size as f32).to_bits().cast_signed();
    [
        float(width),
        float(height),
        width - 1,
        height - 1,
        level.tile_width_mask,
        (1 << level.tile_height_log2) - 1,
        level.tile_height_log2,
        level.row_pixels,
        level.first_index,
    ]
}

impl Recipe {
    fn table_words(&self) -> usize {
        if self.mip == MipFilter::None {
            1
        } else {
            LOOK_UP_WORDS
        }
    }

    pub(super) fn supply<'space>(
        &self,
        texture: &Texture,
        wide: &WideTexture<'space>,
        sampler: &Sampler,
        Resources {
            parameters,
            windows,
        }: &mut Resources<'space>,
    ) {
        let descriptor = &sampler.descriptor;
        let lod = |steps| (steps as f32 / SamplerDescriptor::LOD_STEPS).to_bits();
        parameters.extend([
            lod(descriptor.min_lod_64ths),
            lod(descriptor.max_lod_64ths),
            texture.extra_levels,
            texture.image.shape.layers - 1,
            wide.layer_stride_bytes.cast_unsigned(),
        ]);
        parameters.extend(
            texture
                .border(descriptor.border, &sampler.custom_border)
                .map(f32::to_bits),
        );
        let (first, table_words) = (parameters.len(), self.table_words());
        parameters.resize(first + LEVEL_WORDS * table_words, 0);
        let levels = &wide.levels[texture.first_level as usize..];
        for (index, level) in levels.iter().take(table_words).enumerate() {
            for (table, word) in level_words(level).into_iter().enumerate() {
                parameters[first + table * table_words + index] = word.cast_unsigned();
            }
        }
        windows.push(wide.words);
        windows.extend(self.format.srgb.then(|| Window::of_table(&SRGB_TO_LINEAR)));
    }
}

/// Each lane's level, counted from the first; `None` is the first in all.
pub(super) type Level = Option<Value>;

impl Writer<'_> {
    pub(super) fn whole(&self, word: Whole) -> Value {
        self.b
            .0
            .op(Op::Parameter(self.recipe.first_parameter + word as u16))
    }

    pub(super) fn border(&self, channel: usize) -> Value {
        let index = Whole::Border as u16 + channel as u16;
        self.b
            .0
            .op(Op::Parameter(self.recipe.first_parameter + index))
    }

    pub(super) fn of_level(&self, level: Level, word: OfLevel) -> Value {
        self.of_axis(level, word, 0)
    }

    pub(super) fn of_axis(&self, level: Level, word: OfLevel, axis: usize) -> Value {
        let table = (word as usize + axis) * self.recipe.table_words();
        let first = self.recipe.first_parameter + WHOLE_WORDS + table as u16;
        self.b
            .0
            .op(level.map_or(Op::Parameter(first), |index| Op::LookUp { first, index }))
    }
}
