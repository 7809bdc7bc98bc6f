//! The reads that most pixels make: a 2D texture whose pixels fit a word, repeated or clamped to
//! its edge.
//!
//! Each step is a short loop over the whole group with nothing left to decide in it, so the
//! latencies of its vectors overlap.

use russet_lanes::{
    Coordinates, LANES, LaneMask, Lanes, Lod, Operand, TextureAction, active_lanes,
};
use russet_layout::{Channels, MipFilter, Wrap};

use super::filter::{bilinear_of_finite, fraction};
use super::texels::WideTexture;
use super::vector::{Floats, Ints, WIDTH};
use super::{choose_levels, narrowed, output};
use crate::read::footprint::{to_fixed, to_nearest};
use crate::read::real::Real;
use crate::read::{FIXED_ONE, FRACTION_BITS, Request};

const VECTORS: usize = LANES / WIDTH;

/// One value for each lane of the group.
type Group<Vector> = [Vector; VECTORS];

/// Serves all of `mask` and returns true, or leaves the request to the other paths.
#[inline]
#[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2,f16c"))]
pub(super) fn serve(
    request: &Request,
    texture: &WideTexture,
    mask: LaneMask,
    texels: &mut [Lanes; 4],
) -> bool {
    let read = request.read;
    let is_plain = texture.is_plain
        && read.kind == Coordinates::D2
        && !request.sampler.unnormalized
        && read.offsets.is_none()
        && read.layer.is_none()
        && read.reference.is_none();
    let simple =
        |axis: usize| matches!(request.sampler.wrap[axis], Wrap::Repeat | Wrap::ClampToEdge);
    match read.action {
        TextureAction::Fetch if is_plain => return fetch(request, texture, mask, texels),
        TextureAction::Sample
            if is_plain && simple(0) && simple(1) && !request.is_anisotropic() => {}
        _ => return false,
    }
    match request.interpolates {
        [false, false] if request.mip == MipFilter::None => nearest(request, texture, texels),
        [true, true] if texture.is_unorm => linear(request, texture, mask, texels),
        _ => return false,
    }
    true
}

#[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2,f16c"))]
fn fetch(
    request: &Request,
    texture: &WideTexture,
    mask: LaneMask,
    texels: &mut [Lanes; 4],
) -> bool {
    let read = request.read;
    if request.mip != MipFilter::None
        && !matches!(read.lod, Lod::Implicit | Lod::Explicit(Operand::Scalar(0)))
    {
        return false;
    }
    let level = texture.level(request.texture.first_level);
    let last = [
        level.extent[0] - Ints::splat(1),
        level.extent[1] - Ints::splat(1),
    ];
    let (mut pixels, mut outside) = ([Ints::splat(0); VECTORS], 0);
    for (vector, pixel) in pixels.iter_mut().enumerate() {
        let lane = vector * WIDTH;
        let (x, y) = (
            Ints::load(read.coordinates[0], lane),
            Ints::load(read.coordinates[1], lane),
        );
        outside |= (x | y | (last[0] - x) | (last[1] - y)).to_mask() << lane;
        *pixel = level.column_index(x) + level.row_index(y);
    }
    texture.load_pixels(&mut pixels);
    decode(request, texture, &pixels, texels);
    outside & mask == 0
}

#[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2,f16c"))]
fn nearest(request: &Request, texture: &WideTexture, texels: &mut [Lanes; 4]) {
    let level = texture.level(request.texture.first_level);
    let (across, down) = (Axis::new(request, 0), Axis::new(request, 1));
    let (x, y) = (
        across.nearest(level.extent[0]),
        down.nearest(level.extent[1]),
    );
    let mut pixels = x;
    for (pixel, y) in pixels.iter_mut().zip(y) {
        *pixel = level.column_index(*pixel) + level.row_index(y);
    }
    texture.load_pixels(&mut pixels);
    decode(request, texture, &pixels, texels);
}

#[inline(always)]
fn decode(request: &Request, texture: &WideTexture, pixels: &Group<Ints>, texels: &mut [Lanes; 4]) {
    for component in active_lanes(fill_constants(request, texture, texels)) {
        let channel = request.texture.swizzle.0[component % 4] as usize % 4;
        finish(
            request,
            channel,
            texture.fields[channel].decode(pixels),
            &mut texels[component % 4],
        );
    }
}

/// From a channel in filter units to the shader's component.
#[inline(always)]
fn finish(request: &Request, channel: usize, mut values: Group<Floats>, lanes: &mut Lanes) {
    if let Some(unit) = request.texture.units[channel] {
        for value in &mut values {
            *value = *value * Floats::splat(unit);
        }
    }
    if request.read.narrow {
        for value in &mut values {
            *value = narrowed(request, value.as_ints()).as_floats();
        }
    }
    for (vector, value) in values.iter().enumerate() {
        value.as_ints().store(lanes, vector * WIDTH);
    }
}

/// Writes the components that the swizzle makes constant, and returns the others that are wanted.
#[inline(always)]
fn fill_constants(request: &Request, texture: &WideTexture, texels: &mut [Lanes; 4]) -> u32 {
    let wanted = u32::from(request.read.components & 0b1111);
    for component in active_lanes(wanted & !texture.stored_components) {
        let value = output(
            request,
            request.texture.swizzle.0[component % 4],
            Floats::splat(0.0),
        );
        for vector in 0..VECTORS {
            value.store(&mut texels[component % 4], vector * WIDTH);
        }
    }
    wanted & texture.stored_components
}

#[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2,f16c"))]
fn linear(request: &Request, texture: &WideTexture, mask: LaneMask, texels: &mut [Lanes; 4]) {
    let (components, channels) = (
        fill_constants(request, texture, texels),
        request.needed_channels(),
    );
    let axes = [Axis::new(request, 0), Axis::new(request, 1)];
    let mut values = [[Floats::splat(0.0); VECTORS]; 4];
    if request.mip == MipFilter::None {
        bilinear(request, texture, &axes, None, mask, channels, &mut values);
    } else {
        let (mut levels, weights) = choose_group_levels(request);
        bilinear(
            request,
            texture,
            &axes,
            Some(&levels),
            mask,
            channels,
            &mut values,
        );
        let mut blended_lanes = 0;
        for (vector, level) in levels.iter_mut().enumerate() {
            let has_next = Floats::splat(0.0).is_below(weights[vector]);
            blended_lanes |= has_next.to_mask() << (vector * WIDTH);
            *level = *level - has_next;
        }
        if blended_lanes & mask != 0 {
            let mut next = [[Floats::splat(0.0); VECTORS]; 4];
            bilinear(
                request,
                texture,
                &axes,
                Some(&levels),
                blended_lanes & mask,
                channels,
                &mut next,
            );
            for (values, next) in values.iter_mut().zip(&next) {
                for (vector, value) in values.iter_mut().enumerate() {
                    *value = *value + (next[vector] - *value) * weights[vector];
                }
            }
        }
    }
    for component in active_lanes(components) {
        let channel = request.texture.swizzle.0[component % 4] as usize % 4;
        finish(
            request,
            channel,
            values[channel],
            &mut texels[component % 4],
        );
    }
}

/// Each lane's level, and the weight of the next.
#[inline(always)]
fn choose_group_levels(request: &Request) -> (Group<Ints>, Group<Floats>) {
    let mut lods = [Floats::splat(0.0); VECTORS];
    if let Lod::Implicit | Lod::Bias(_) = request.read.lod {
        // A group has as many quads as a vector has lanes.
        let [s, t, _] = request.read.coordinates;
        let (s, t, zero) = (
            Floats::quad_corners(s),
            Floats::quad_corners(t),
            Floats::splat(0.0),
        );
        lods = request
            .isotropic_lod(
                [s[1] - s[0], t[1] - t[0], zero],
                [s[2] - s[0], t[2] - t[0], zero],
            )
            .spread_over_quads();
    }
    let (mut levels, mut weights) = ([Ints::splat(0); VECTORS], lods);
    for (vector, &lod) in lods.iter().enumerate() {
        let lane = vector * WIDTH;
        let lod = match request.read.lod {
            Lod::Implicit => lod,
            Lod::Bias(bias) => lod + Floats::load(bias, lane),
            _ => request.footprint::<Floats>(lane, true).lod,
        };
        (levels[vector], weights[vector]) =
            choose_levels(request, request.limited_lod(lod, lane).to_ints());
    }
    (levels, weights)
}

/// Filters `channels` within each lane's level, or within the first.
#[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2,f16c"))]
fn bilinear(
    request: &Request,
    texture: &WideTexture,
    axes: &[Axis; 2],
    levels: Option<&Group<Ints>>,
    mask: LaneMask,
    channels: u32,
    values: &mut [Group<Floats>; 4],
) {
    let (mut taps, mut positions) = (
        [[Ints::splat(0); VECTORS]; 4],
        [[Ints::splat(0); 2]; VECTORS],
    );
    // The lanes that lie between two columns, and between two rows.
    let mut between = [0; 2];
    for vector in 0..VECTORS {
        let level = match levels {
            Some(levels) => texture.levels(levels[vector]),
            None => texture.level(request.texture.first_level),
        };
        let ((x, across), (y, down)) = (
            axes[0].linear(vector, level.extent[0]),
            axes[1].linear(vector, level.extent[1]),
        );
        let (left, right) = (level.column_index(x[0]), level.column_index(x[1]));
        let (top, bottom) = (level.row_index(y[0]), level.row_index(y[1]));
        for (tap, index) in
            taps.iter_mut()
                .zip([left + top, right + top, left + bottom, right + bottom])
        {
            tap[vector] = index;
        }
        positions[vector] = [across, down];
        for (lanes, position) in between.iter_mut().zip([across, down]) {
            *lanes |= (position & Ints::splat(FIXED_ONE - 1))
                .exceeds(Ints::splat(0))
                .to_mask()
                << (vector * WIDTH);
        }
    }
    // Blurs and compositors often sample texel centres. A tap without weight may hold anything.
    let (columns, rows) = (between[0] & mask != 0, between[1] & mask != 0);
    for (tap, has_weight) in taps.iter_mut().zip([true, columns, rows, columns && rows]) {
        if has_weight {
            texture.load_pixels(tap);
        }
    }
    if !columns && !rows {
        for channel in active_lanes(channels) {
            values[channel % 4] = texture.fields[channel % 4].decode_unorm(&taps[0]);
        }
        return;
    }
    if request.texture.format.channels == Channels::R8G8B8A8 && channels.count_ones() > 2 {
        for vector in 0..VECTORS {
            for (values, value) in values
                .iter_mut()
                .zip(filter_bytes(square(&taps, vector), positions[vector]))
            {
                values[vector] = value;
            }
        }
        return;
    }
    for channel in active_lanes(channels) {
        for (vector, [across, down]) in positions.into_iter().enumerate() {
            let taps = texture.fields[channel % 4].decode_unorm(&square(&taps, vector));
            values[channel % 4][vector] =
                bilinear_of_finite(taps, [fraction(across), fraction(down)]);
        }
    }
}

#[inline(always)]
fn square([a, b, c, d]: &[Group<Ints>; 4], vector: usize) -> [Ints; 4] {
    [a[vector], b[vector], c[vector], d[vector]]
}

/// Filters four bytes at once, two to a word. Like floats, the integers hold every bit.
#[inline(always)]
fn filter_bytes([a, b, c, d]: [Ints; 4], [across, down]: [Ints; 2]) -> [Floats; 4] {
    let (one, half_word, even_bytes) = (
        Ints::splat(FIXED_ONE),
        Ints::splat(16),
        Ints::splat(0x00ff_00ff),
    );
    let (across, down) = (
        across & Ints::splat(FIXED_ONE - 1),
        down & Ints::splat(FIXED_ONE - 1),
    );
    let column_weights = (one - across) | across << half_word;
    let bottom_weights = down | down << half_word;
    let top_weights = (one | one << half_word) - bottom_weights;
    // The second step takes signed halves, so they are centred on zero for it.
    let centring = Ints::splat(0x8000_8000_u32 as i32);
    let mut values = [Floats::splat(0.0); 4];
    for odd in 0..2 {
        let mut columns = [a, b];
        for (top, bottom) in columns.iter_mut().zip([c, d]) {
            let shift = Ints::splat(8 * odd as i32);
            let upper = (*top >> shift & even_bytes).multiply_halves(top_weights);
            *top =
                (upper + (bottom >> shift & even_bytes).multiply_halves(bottom_weights)) ^ centring;
        }
        let [left, right] = columns;
        for (channel, pair) in [
            (odd, left.with_high_halves(right << half_word)),
            (odd + 2, (left >> half_word).with_high_halves(right)),
        ] {
            let sum = pair.dot_halves(column_weights) + Ints::splat(0x8000 * FIXED_ONE);
            values[channel] = sum.to_floats() * Floats::splat(1.0 / (FIXED_ONE * FIXED_ONE) as f32);
        }
    }
    values
}

/// One coordinate of the group, which repeats or clamps without branching.
struct Axis {
    repeats: Ints,
    /// From 0 to 1. Clamping these gives the texels that clamping their indices would.
    positions: Group<Floats>,
}

impl Axis {
    #[inline(always)]
    fn new(request: &Request, axis: usize) -> Self {
        let repeats = request.sampler.wrap[axis] == Wrap::Repeat;
        let mut positions = [Floats::splat(0.0); VECTORS];
        for (vector, position) in positions.iter_mut().enumerate() {
            *position = Floats::load(request.read.coordinates[axis], vector * WIDTH);
        }
        if repeats {
            for position in &mut positions {
                *position = *position - position.round_down();
            }
        }
        for position in &mut positions {
            *position = position.limit(0.0, 1.0);
        }
        Self {
            repeats: Ints::splat(-i32::from(repeats)),
            positions,
        }
    }

    #[inline(always)]
    fn nearest(&self, size: Ints) -> Group<Ints> {
        let mut indices = [size; VECTORS];
        for (index, &position) in indices.iter_mut().zip(&self.positions) {
            *index = self.wrap_high(to_nearest(position * size.to_floats()).to_ints(), size);
        }
        indices
    }

    /// The two texels around a position, and a fixed-point number whose fraction weighs the second.
    #[inline(always)]
    fn linear(&self, vector: usize, size: Ints) -> ([Ints; 2], Ints) {
        let fixed = to_fixed(self.positions[vector] * size.to_floats()).to_ints()
            + Ints::splat(FIXED_ONE / 2);
        let high = fixed >> Ints::splat(FRACTION_BITS as i32);
        let low = high - Ints::splat(1);
        (
            [
                low.select((size - Ints::splat(1)) & self.repeats, low),
                self.wrap_high(high, size),
            ],
            fixed,
        )
    }

    /// For an index of 0 to `size`.
    #[inline(always)]
    fn wrap_high(&self, index: Ints, size: Ints) -> Ints {
        (index - size).select(index, self.repeats.clears(size - Ints::splat(1)))
    }
}
