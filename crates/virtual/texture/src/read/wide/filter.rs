//! Filters eight lanes within one level.

use russet_lanes::{Coordinates, LaneMask};
use russet_layout::{CompareFunction, NumberType, Wrap};

use super::blocks::{self, Decoded};
use super::texels::{LevelOf, WideTexture};
use super::vector::{Floats, Ints, WIDTH};
use crate::blocks::BlockCache;
use crate::read::footprint::{blend, to_fixed, to_nearest};
use crate::read::real::Real;
use crate::read::{FIXED_ONE, FRACTION_BITS, OFFSET_BITS, Request};

/// Four channels in filter units. Those that the request does not need are zero.
pub(super) type Texel = [Floats; 4];

#[inline(always)]
pub(super) fn fraction(fixed: Ints) -> Floats {
    (fixed & Ints::splat(FIXED_ONE - 1)).to_floats() * Floats::splat(1.0 / FIXED_ONE as f32)
}

/// What [`blend`] gives, if no tap is infinite, NaN or a negative zero.
#[inline(always)]
pub(super) fn bilinear_of_finite([a, b, c, d]: [Floats; 4], [x, y]: [Floats; 2]) -> Floats {
    let (top, bottom) = (a + (b - a) * x, c + (d - c) * x);
    top + (bottom - top) * y
}

/// One coordinate of a tap, as its part of the offset.
#[derive(Clone, Copy)]
struct Part {
    bytes: Ints,
    /// Its part of the pixel's index within a block.
    in_block: Ints,
    in_border: Ints,
}

struct Taps<const TAPS: usize> {
    offsets_bytes: [Ints; TAPS],
    in_border: [Ints; TAPS],
}

/// A request, working through its vectors.
pub(super) struct Filter<'a> {
    pub request: &'a Request<'a>,
    pub texture: &'a WideTexture<'a>,
    /// The first lane of the vector at hand.
    pub lane: usize,
    /// The lanes left for the general path.
    pub missed: LaneMask,
    active: u32,
    /// Bit n is set if stored channel n is needed.
    channels: u32,
    wraps: [Wrap; 3],
    border: Option<[f32; 4]>,
    blocks: &'a mut BlockCache,
    /// The latest taps of a block format.
    decoded: Option<Decoded>,
}

impl<'a> Filter<'a> {
    #[inline(always)]
    pub fn new(
        request: &'a Request<'a>,
        texture: &'a WideTexture<'a>,
        blocks: &'a mut BlockCache,
    ) -> Self {
        let channels = request.needed_channels();
        let wraps = [request.wrap(0), request.wrap(1), request.wrap(2)];
        let mut border = None;
        if wraps[..request.axes()].contains(&Wrap::ClampToBorder) {
            border = Some(
                request
                    .texture
                    .border(request.sampler.border, request.custom_border),
            );
        }
        Self {
            request,
            texture,
            lane: 0,
            missed: 0,
            active: 0,
            channels,
            wraps,
            border,
            blocks,
            decoded: None,
        }
    }

    /// Moves to the vector at `lane`, and says whether any of it is in `mask`.
    #[inline(always)]
    pub fn start(&mut self, lane: usize, mask: LaneMask) -> bool {
        self.lane = lane;
        self.active = mask >> lane & ((1 << WIDTH) - 1);
        self.active != 0
    }

    #[inline(always)]
    pub fn any(&self, condition: Ints) -> bool {
        condition.to_mask() & self.active != 0
    }

    /// Filters at `position`, interpolating in the lanes of `linear`.
    #[inline(always)]
    pub fn filter(
        &mut self,
        level: &LevelOf<Ints>,
        position: [Floats; 3],
        face: Floats,
        linear: Ints,
    ) -> Texel {
        let texels = self.to_texels(level, position);
        if !self.any(linear) {
            let texel = [
                to_nearest(texels[0]).to_ints(),
                to_nearest(texels[1]).to_ints(),
                to_nearest(texels[2]).to_ints(),
            ];
            return self.nearest(level, texel, face);
        }
        let (mut corner, weights) = self.spans(texels, linear);
        let mut result = [Floats::splat(0.0); 4];
        for slice in 0..1 + usize::from(self.request.axes() == 3) {
            let taps = self.square(level, corner, face);
            let (mut word, mut words) = (-1, taps.offsets_bytes);
            for (channel, result) in result.iter_mut().enumerate() {
                if self.channels >> channel & 1 == 0 {
                    continue;
                }
                let [a, b, c, d] = self.channel(&taps, channel, &mut word, &mut words);
                let [x, y, z] = weights;
                let value = if self.texture.fields[channel].is_normalized() {
                    bilinear_of_finite([a, b, c, d], [x, y])
                } else {
                    blend(blend(a, b, x), blend(c, d, x), y)
                };
                *result = if slice == 0 {
                    value
                } else {
                    blend(*result, value, z)
                };
            }
            corner[2] = corner[2] + Ints::splat(1);
        }
        result
    }

    /// One channel of the 2x2 texels around `position`, in row order.
    #[inline(always)]
    pub fn gather(
        &mut self,
        level: &LevelOf<Ints>,
        position: [Floats; 3],
        face: Floats,
        channel: usize,
    ) -> [Floats; 4] {
        let (corner, _) = self.spans(self.to_texels(level, position), Ints::splat(-1));
        let taps = self.square(level, corner, face);
        self.channel(&taps, channel, &mut -1, &mut { taps.offsets_bytes })
    }

    #[inline(always)]
    pub fn nearest(&mut self, level: &LevelOf<Ints>, texel: [Ints; 3], face: Floats) -> Texel {
        let texel = self.with_offsets(texel);
        let layer = self.layer(level, texel[2], face);
        let (column, row) = (
            self.column(level, texel[0]),
            self.row(level, texel[1], layer),
        );
        let taps = self.taps([(column, row)]);
        let (mut word, mut words) = (-1, taps.offsets_bytes);
        let mut result = [Floats::splat(0.0); 4];
        for (channel, result) in result.iter_mut().enumerate() {
            if self.channels >> channel & 1 != 0 {
                [*result] = self.channel(&taps, channel, &mut word, &mut words);
            }
        }
        result
    }

    #[inline(always)]
    fn to_texels(&self, level: &LevelOf<Ints>, mut position: [Floats; 3]) -> [Floats; 3] {
        for (axis, position) in position.iter_mut().enumerate() {
            *position = match axis < self.request.axes() {
                true => self.request.to_texels(
                    *position,
                    level.extent[axis].to_floats(),
                    self.wraps[axis],
                ),
                // The centre of the only texel.
                false => Floats::splat(0.5),
            };
        }
        position
    }

    /// The lowest texel of each footprint, and the weights of the others.
    #[inline(always)]
    fn spans(&self, texels: [Floats; 3], linear: Ints) -> ([Ints; 3], [Floats; 3]) {
        let (mut corner, mut weights) = ([Ints::splat(0); 3], texels);
        let shift = Ints::splat(FRACTION_BITS as i32);
        for axis in 0..3 {
            let mut fixed = to_fixed(texels[axis]).to_ints() - Ints::splat(FIXED_ONE / 2);
            if self.request.interpolates[0] != self.request.interpolates[1] {
                fixed = linear.select(fixed, to_nearest(texels[axis]).to_ints() << shift);
            }
            (corner[axis], weights[axis]) = (fixed.shift_right_signed(shift), fraction(fixed));
        }
        (corner, weights)
    }

    #[inline(always)]
    fn with_offsets(&self, mut texel: [Ints; 3]) -> [Ints; 3] {
        if let Some(offsets) = self.request.read.offsets {
            let offsets = Ints::load(offsets, self.lane);
            for (axis, texel) in (1..).zip(&mut texel) {
                let top = offsets << Ints::splat(32 - axis * OFFSET_BITS as i32);
                *texel = *texel + top.shift_right_signed(Ints::splat(32 - OFFSET_BITS as i32));
            }
        }
        texel
    }

    #[inline(always)]
    fn square(&mut self, level: &LevelOf<Ints>, corner: [Ints; 3], face: Floats) -> Taps<4> {
        let ([x, y, z], one) = (self.with_offsets(corner), Ints::splat(1));
        if self.request.is_seamless() {
            let inside = level.extent[0].exceeds(x + one) & level.extent[1].exceeds(y + one);
            self.miss(x | y | inside.not());
        }
        let layer = self.layer(level, z, face);
        let (left, right) = (self.column(level, x), self.column(level, x + one));
        let (top, bottom) = (self.row(level, y, layer), self.row(level, y + one, layer));
        self.taps([(left, top), (right, top), (left, bottom), (right, bottom)])
    }

    /// Joins columns with rows.
    #[inline(always)]
    fn taps<const TAPS: usize>(&mut self, parts: [(Part, Part); TAPS]) -> Taps<TAPS> {
        let mut taps = Taps {
            offsets_bytes: [Ints::splat(0); TAPS],
            in_border: [Ints::splat(0); TAPS],
        };
        for (tap, (column, row)) in parts.iter().enumerate() {
            taps.offsets_bytes[tap] = column.bytes + row.bytes;
            taps.in_border[tap] = column.in_border | row.in_border;
        }
        let mut missed = self.texture.unreachable(&taps.offsets_bytes);
        if self.texture.block_px.is_some() {
            let mut pixels = [[[0; WIDTH]; 2]; TAPS];
            for (tap, (column, row)) in parts.iter().enumerate() {
                pixels[tap] = [
                    taps.offsets_bytes[tap].to_array(),
                    (column.in_block + row.in_block).to_array(),
                ];
            }
            let decoded = self.decoded.get_or_insert_default();
            missed |= blocks::look_up(
                self.request.texture,
                self.blocks,
                self.active,
                &pixels,
                decoded,
            );
        }
        self.missed |= missed << self.lane;
        taps
    }

    #[inline(always)]
    fn column(&mut self, level: &LevelOf<Ints>, x: Ints) -> Part {
        let (x, in_border) = self.wrap(x, level.extent[0], self.wraps[0]);
        let (x, in_block) = match self.texture.block_px {
            Some([width, _]) => blocks::split(x, width),
            None => (x, Ints::splat(0)),
        };
        Part {
            in_block,
            bytes: level.column_index(x) << Ints::splat(self.texture.pixel_log2),
            in_border,
        }
    }

    #[inline(always)]
    fn row(&mut self, level: &LevelOf<Ints>, y: Ints, layer: Part) -> Part {
        let (y, in_border) = match self.request.axes() {
            1 => (Ints::splat(0), Ints::splat(0)),
            _ => self.wrap(y, level.extent[1], self.wraps[1]),
        };
        let (y, in_block) = match self.texture.block_px {
            Some([width, height]) => {
                let (block, row) = blocks::split(y, height);
                (block, row * Ints::splat(width as i32))
            }
            None => (y, Ints::splat(0)),
        };
        Part {
            in_block,
            bytes: (level.row_index(y) << Ints::splat(self.texture.pixel_log2)) + layer.bytes,
            in_border: in_border | layer.in_border,
        }
    }

    /// The part that the slice, layer, face and sample give.
    #[inline(always)]
    fn layer(&mut self, level: &LevelOf<Ints>, z: Ints, face: Floats) -> Part {
        let (read, shape, zero) = (
            self.request.read,
            &self.request.texture.image.shape,
            Ints::splat(0),
        );
        let (mut layer, mut in_border) = (zero, zero);
        if let Some(given) = read.layer {
            layer = Ints::load(given, self.lane);
        }
        if read.kind == Coordinates::D3 {
            (layer, in_border) = self.wrap(z, level.extent[2], self.wraps[2]);
        } else if self.request.is_cube {
            let last_cube = Ints::splat((shape.layers / 6).saturating_sub(1) as i32);
            layer = layer.min_unsigned(last_cube) * Ints::splat(6) + face.to_ints();
        }
        let mut bytes = layer.min_unsigned(Ints::splat(shape.layers as i32 - 1))
            * Ints::splat(self.texture.layer_stride_bytes);
        if let Some(sample) = read.sample {
            let sample = Ints::load(sample, self.lane) & Ints::splat(shape.samples as i32 - 1);
            bytes = bytes + (sample << Ints::splat(self.texture.element_log2));
        }
        Part {
            bytes,
            in_block: zero,
            in_border,
        }
    }

    /// The texel that stands at `index`, and the lanes that see the border instead.
    #[inline(always)]
    fn wrap(&mut self, index: Ints, size: Ints, wrap: Wrap) -> (Ints, Ints) {
        let (zero, last) = (Ints::splat(0), size - Ints::splat(1));
        let folded = match wrap {
            Wrap::ClampToEdge => return (index.max(zero).min(last), zero),
            Wrap::MirrorClampToEdge => return (index.max(index.not()).min(last), zero),
            Wrap::ClampToBorder => return (index.min_unsigned(last), index | (last - index)),
            Wrap::Repeat => index.min_unsigned(index + size).min_unsigned(index - size),
            Wrap::MirroredRepeat => {
                let phase = index.max(index.not());
                let phase = phase.min_unsigned(phase - size - size);
                phase.min(last + size - phase)
            }
            Wrap::ClampToHalfBorder => index,
        };
        self.miss(folded | (last - folded));
        (folded, zero)
    }

    /// Hands back the lanes whose top bit is set.
    #[inline(always)]
    fn miss(&mut self, lanes: Ints) {
        self.missed |= lanes.to_mask() << self.lane;
    }

    /// One channel of each tap. `words` holds word number `word` of each element, from last time.
    #[inline(always)]
    fn channel<const TAPS: usize>(
        &self,
        taps: &Taps<TAPS>,
        channel: usize,
        word: &mut i32,
        words: &mut [Ints; TAPS],
    ) -> [Floats; TAPS] {
        let channel = if self.request.read.reference.is_some() {
            0
        } else {
            channel % 4
        };
        let field = &self.texture.fields[channel];
        let mut values = [Floats::splat(0.0); TAPS];
        if let Some(decoded) = &self.decoded {
            for (value, tap) in values.iter_mut().zip(decoded) {
                *value = Ints::from_array(&tap[channel]).as_floats();
            }
        } else {
            if *word != field.word {
                (*word, *words) = (
                    field.word,
                    self.texture.gather(&taps.offsets_bytes, field.word),
                );
            }
            values = field.decode(words);
        }
        if let Some(border) = &self.border {
            for (value, in_border) in values.iter_mut().zip(taps.in_border) {
                *value = in_border.select_floats(Floats::splat(border[channel]), *value);
            }
        }
        if let Some(reference) = self.request.read.reference {
            for value in &mut values {
                *value = self.compare(Floats::load(reference, self.lane), *value);
            }
        }
        values
    }

    #[inline(always)]
    fn compare(&self, mut reference: Floats, mut depth: Floats) -> Floats {
        let texture = self.request.texture;
        if let Some(unit) = texture.units[0] {
            depth = depth * Floats::splat(unit);
        }
        if texture.format.number == NumberType::Unorm {
            reference = reference.limit(0.0, 1.0);
        }
        let (reference, depth) = (reference.flushed(), depth.flushed());
        let passes = match self.request.sampler.compare {
            CompareFunction::LessOrEqual => reference.is_at_most(depth),
            CompareFunction::GreaterOrEqual => depth.is_at_most(reference),
            CompareFunction::Less => reference.is_below(depth),
            CompareFunction::Greater => depth.is_below(reference),
            CompareFunction::Equal => reference.equals(depth),
            CompareFunction::NotEqual => reference.equals(depth).not(),
            CompareFunction::Always => Ints::splat(-1),
            CompareFunction::Never => Ints::splat(0),
        };
        (passes & Floats::splat(1.0).as_ints()).as_floats()
    }
}
