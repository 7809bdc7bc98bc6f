//! Addresses and decodes eight texels at once, from channels that are plain fields.

use russet_layout::format::numbers::{SRGB_TO_LINEAR, max_unsigned};
use russet_layout::{Channels, NumberType, PixelFormat, Swizzle};
use russet_memory::Window;

use super::vector::{self, Floats, Ints, WIDTH};
use crate::image::Image;
use crate::read::real::Real;

/// The widest tile whose coordinates fit a byte.
const MAX_TILE_LOG2: u32 = 8;

/// What addressing needs of a level. `T` is a number, a vector, or a table by level.
#[derive(Clone, Copy, Default)]
pub(in crate::read) struct LevelOf<T> {
    pub extent: [T; 3],
    pub first_index: T,
    pub tile_width_mask: T,
    pub tile_height_log2: T,
    /// The size of a row of tiles.
    pub row_pixels: T,
}

impl LevelOf<Ints> {
    /// The part of a pixel's index that its column gives.
    #[inline(always)]
    pub fn column_index(&self, x: Ints) -> Ints {
        (x & self.tile_width_mask).spread_byte()
            | self.tile_width_mask.clears(x) << self.tile_height_log2
    }

    /// The part that its row and level give.
    #[inline(always)]
    pub fn row_index(&self, y: Ints) -> Ints {
        let tile = y >> self.tile_height_log2;
        let within = (y ^ tile << self.tile_height_log2).spread_byte();
        self.first_index + tile * self.row_pixels + within + within
    }
}

#[derive(Clone, Copy)]
pub(in crate::read) enum Conversion {
    /// Integers and 32-bit floats.
    Bits,
    Unorm,
    Snorm {
        largest: f32,
    },
    Srgb(&'static [f32; 256]),
    /// Floats of 16 bits and fewer, which a left shift turns into halves.
    Half {
        shift: i32,
    },
}

/// One channel within an element.
#[derive(Clone, Copy)]
pub(in crate::read) struct Field {
    pub word: i32,
    /// The bits of the word above the field, and those outside it.
    pub above: i32,
    pub outside: i32,
    pub signed: bool,
    pub conversion: Conversion,
}

impl Field {
    pub fn new(format: PixelFormat, channel: usize) -> Self {
        let widths = format.channels.bits();
        let (start, bits) = (
            widths[..channel].iter().sum::<u32>(),
            widths[channel].max(1),
        );
        let conversion = match (format.number, bits) {
            _ if format.channels.is_block() => Conversion::Bits,
            _ if format.is_srgb_channel(channel) => Conversion::Srgb(&SRGB_TO_LINEAR),
            (NumberType::Unorm, _) => Conversion::Unorm,
            (NumberType::Snorm, _) => Conversion::Snorm {
                largest: (max_unsigned(bits) / 2) as f32,
            },
            (NumberType::Float, ..=16) => Conversion::Half {
                shift: 15u32.saturating_sub(bits) as i32,
            },
            _ => Conversion::Bits,
        };
        Self {
            word: (start / 32) as i32,
            above: 32 - (start % 32 + bits) as i32,
            outside: 32 - bits as i32,
            signed: matches!(format.number, NumberType::Snorm | NumberType::Sint),
            conversion,
        }
    }

    /// The channel of each tap, in filter units.
    #[inline(always)]
    pub fn decode<const TAPS: usize>(&self, words: &[Ints; TAPS]) -> [Floats; TAPS] {
        let (above, outside) = (Ints::splat(self.above), Ints::splat(self.outside));
        let mut values = [Floats::splat(0.0); TAPS];
        macro_rules! each_tap {
            (|$top:ident| $value:expr) => {
                for tap in 0..TAPS {
                    let $top = words[tap] << above;
                    values[tap] = $value;
                }
            };
        }
        match self.conversion {
            Conversion::Unorm => return self.decode_unorm(words),
            Conversion::Bits if self.signed => {
                each_tap!(|top| top.shift_right_signed(outside).as_floats())
            }
            Conversion::Bits => each_tap!(|top| (top >> outside).as_floats()),
            Conversion::Snorm { largest } => each_tap!(|top| {
                (top.shift_right_signed(outside).to_floats() / Floats::splat(largest))
                    .at_least(Floats::splat(-1.0))
            }),
            Conversion::Srgb(table) => each_tap!(|top| (top >> outside).look_up_floats(table)),
            Conversion::Half { shift } => {
                each_tap!(|top| (top >> outside << Ints::splat(shift)).halves_to_floats())
            }
        }
        values
    }

    /// As `decode`, for a channel that is known to be unsigned normalised.
    #[inline(always)]
    pub fn decode_unorm<const TAPS: usize>(&self, words: &[Ints; TAPS]) -> [Floats; TAPS] {
        let (below, mask) = (
            Ints::splat(self.outside - self.above),
            Ints::splat((u32::MAX >> self.outside) as i32),
        );
        let mut values = [Floats::splat(0.0); TAPS];
        for (value, &word) in values.iter_mut().zip(words) {
            *value = (word >> below & mask).to_floats();
        }
        values
    }

    /// Whether every value is finite and none is a negative zero.
    #[inline(always)]
    pub fn is_normalized(&self) -> bool {
        !matches!(self.conversion, Conversion::Bits | Conversion::Half { .. })
    }
}

/// A texture that the vector path can read. One exists only if the CPU has the instructions.
pub(in crate::read) struct WideTexture<'space> {
    pub(in crate::read) words: Window<'space>,
    /// Whether part of the image lies beyond `words`, as the last row of a texel buffer may.
    pub(in crate::read) is_cut_short: bool,
    pub(in crate::read) levels: Vec<LevelOf<i32>>,
    tables: LevelOf<[[u32; WIDTH]; 2]>,
    pub(in crate::read) layer_stride_bytes: i32,
    pub(super) element_log2: i32,
    pub(super) pixel_log2: i32,
    pub(super) fields: [Field; 4],
    /// A block format has no use for `fields`.
    pub(super) block_px: Option<[u32; 2]>,
    /// Whether [`super::plain`] can read it, and whether it can filter it.
    pub(super) is_plain: bool,
    pub(super) is_unorm: bool,
    /// Bit n is set if component n comes from a channel.
    pub(super) stored_components: u32,
}

impl<'space> WideTexture<'space> {
    pub fn new(image: &Image<'space>, format: PixelFormat, swizzle: Swizzle) -> Option<Self> {
        let last = image.levels.last()?;
        let size_bytes = image.layer_stride_bytes * u64::from(image.shape.layers - 1)
            + last.offset_bytes
            + last.size_bytes;
        let fits = vector::is_supported()
            && format.channels != Channels::R9G9B9E5
            && i32::try_from(size_bytes).is_ok()
            && image.levels[0].tile_width_log2 <= MAX_TILE_LOG2;
        let words = Window::new(&image.memory.span, image.memory.start).filter(|_| fits)?;
        let pixel_log2 = image.shape.pixel_bytes().ilog2();
        let levels: Vec<_> = (0..)
            .zip(&image.levels)
            .map(|(index, level)| LevelOf {
                extent: image.shape.extent_px(index).map(|size| size as i32),
                first_index: (level.offset_bytes >> pixel_log2) as i32,
                tile_width_mask: (1 << level.tile_width_log2) - 1,
                tile_height_log2: level.tile_height_log2 as i32,
                row_pixels: (level.tiles_per_row << level.tile_area_log2()) as i32,
            })
            .collect();
        let table = |field: &dyn Fn(&LevelOf<i32>) -> i32| {
            let mut table = [[0; WIDTH]; 2];
            table
                .as_flattened_mut()
                .iter_mut()
                .zip(&levels)
                .for_each(|(entry, level)| *entry = field(level) as u32);
            table
        };
        let block_px = format
            .channels
            .is_block()
            .then(|| format.channels.block_px());
        let is_cut_short = size_bytes > words.size_bytes();
        Some(Self {
            words,
            is_cut_short,
            is_plain: !is_cut_short
                && image.shape.samples == 1
                && image.element_bytes <= 4
                && block_px.is_none(),
            block_px,
            is_unorm: format.number == NumberType::Unorm && !format.srgb,
            stored_components: (0..)
                .zip(swizzle.0)
                .map(|(index, component)| u32::from(component.channel().is_some()) << index)
                .sum(),
            tables: LevelOf {
                extent: [0, 1, 2].map(|axis| table(&|level| level.extent[axis])),
                first_index: table(&|level| level.first_index),
                tile_width_mask: table(&|level| level.tile_width_mask),
                tile_height_log2: table(&|level| level.tile_height_log2),
                row_pixels: table(&|level| level.row_pixels),
            },
            levels,
            layer_stride_bytes: image.layer_stride_bytes as i32,
            element_log2: image.element_bytes.ilog2() as i32,
            pixel_log2: pixel_log2 as i32,
            fields: std::array::from_fn(|channel| Field::new(format, channel)),
        })
    }

    /// One level for all lanes.
    #[inline(always)]
    pub(super) fn level(&self, index: u32) -> LevelOf<Ints> {
        let level = &self.levels[index as usize];
        LevelOf {
            extent: [
                Ints::splat(level.extent[0]),
                Ints::splat(level.extent[1]),
                Ints::splat(level.extent[2]),
            ],
            first_index: Ints::splat(level.first_index),
            tile_width_mask: Ints::splat(level.tile_width_mask),
            tile_height_log2: Ints::splat(level.tile_height_log2),
            row_pixels: Ints::splat(level.row_pixels),
        }
    }

    /// Each lane's own level.
    #[inline(always)]
    pub(super) fn levels(&self, index: Ints) -> LevelOf<Ints> {
        if let Some(common) = index.common() {
            return self.level(common as u32);
        }
        let tables = &self.tables;
        LevelOf {
            extent: [
                index.look_up(&tables.extent[0]),
                index.look_up(&tables.extent[1]),
                index.look_up(&tables.extent[2]),
            ],
            first_index: index.look_up(&tables.first_index),
            tile_width_mask: index.look_up(&tables.tile_width_mask),
            tile_height_log2: index.look_up(&tables.tile_height_log2),
            row_pixels: index.look_up(&tables.row_pixels),
        }
    }

    /// The lanes in which a tap is not in `words`.
    #[inline(always)]
    pub(super) fn unreachable<const TAPS: usize>(&self, offsets_bytes: &[Ints; TAPS]) -> u32 {
        if !self.is_cut_short {
            return 0;
        }
        let mut highest = offsets_bytes[0];
        for &offset in offsets_bytes {
            highest = highest.max(offset);
        }
        highest
            .exceeds(Ints::splat(
                self.words.size_bytes() as i32 - (1 << self.element_log2),
            ))
            .to_mask()
    }

    /// Replaces the indices of a plain texture's pixels by their bits.
    #[inline(always)]
    pub(super) fn load_pixels(&self, pixels: &mut [Ints; 4]) {
        if self.element_log2 == 2 {
            for pixel in pixels {
                *pixel = pixel.look_up_words(&self.words);
            }
            return;
        }
        for pixel in pixels.iter_mut() {
            *pixel = *pixel << Ints::splat(self.element_log2);
        }
        *pixels = self.gather(pixels, 0);
    }

    /// One word of each tap's element. A small element is moved to the low bits.
    #[inline(always)]
    pub(super) fn gather<const TAPS: usize>(
        &self,
        offsets_bytes: &[Ints; TAPS],
        word: i32,
    ) -> [Ints; TAPS] {
        let mut words = *offsets_bytes;
        for tap in &mut words {
            *tap = ((*tap >> Ints::splat(2)) + Ints::splat(word)).look_up_words(&self.words);
        }
        if self.element_log2 < 2 {
            for (tap, &offset) in words.iter_mut().zip(offsets_bytes) {
                *tap = *tap >> ((offset & Ints::splat(3)) << Ints::splat(3));
            }
        }
        words
    }
}
