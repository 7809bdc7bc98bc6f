//! The reads that most pixels make, with nothing left to decide in the loop: a 2D texture whose
//! pixels fit a word, repeated or clamped to its edge.

use russet_lanes::{
    Coordinates, LANES, LaneMask, Lanes, Lod, Operand, TextureAction, active_lanes,
};
use russet_layout::{MipFilter, Wrap};

use super::filter::fraction;
use super::texels::{LevelOf, WideTexture};
use super::vector::{Floats, Ints, WIDTH};
use super::{choose_levels, narrowed};
use crate::read::footprint::{Footprint, to_fixed};
use crate::read::real::Real;
use crate::read::{FIXED_ONE, FRACTION_BITS, Request};

const VECTORS: usize = LANES / WIDTH;

/// Serves all of `mask` and returns true, or leaves the request to the other paths.
#[inline]
#[target_feature(enable = "avx2,f16c")]
pub(super) fn serve(
    request: &Request,
    texture: &WideTexture,
    mask: LaneMask,
    texels: &mut [Lanes; 4],
) -> bool {
    if !texture.is_plain || !is_plain(request) {
        return false;
    }
    let simple_wraps = request.sampler.wrap[..2]
        .iter()
        .all(|wrap| matches!(wrap, Wrap::Repeat | Wrap::ClampToEdge));
    match request.read.action {
        TextureAction::Fetch => return fetch(request, texture, mask, texels),
        TextureAction::Sample if !simple_wraps || request.is_anisotropic() => return false,
        TextureAction::Sample => match request.interpolates {
            [false, false] if request.mip == MipFilter::None => nearest(request, texture, texels),
            [true, true] if texture.is_unorm && request.mip == MipFilter::None => {
                bilinear(request, texture, mask, texels)
            }
            [true, true] if texture.is_unorm => mipmapped(request, texture, mask, texels),
            _ => return false,
        },
        _ => return false,
    }
    true
}

/// The paths test this again, so that the compiler drops what it rules out.
#[inline(always)]
fn is_plain(request: &Request) -> bool {
    let read = request.read;
    read.kind == Coordinates::D2
        && !request.is_cube
        && !request.sampler.unnormalized
        && read.offsets.is_none()
        && read.layer.is_none()
        && read.reference.is_none()
}

#[target_feature(enable = "avx2,f16c")]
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
    let (mut words, mut outside) = ([Ints::splat(0); VECTORS], 0);
    for (vector, word) in words.iter_mut().enumerate() {
        let lane = vector * WIDTH;
        let (x, y) = (
            Ints::load(read.coordinates[0], lane),
            Ints::load(read.coordinates[1], lane),
        );
        outside |= (x | y | (last[0] - x) | (last[1] - y)).to_mask() << lane;
        *word = texture.load(texture.column_bytes(&level, x) + texture.row_bytes(&level, y));
    }
    decode(request, texture, &words, texels);
    outside & mask == 0
}

#[target_feature(enable = "avx2,f16c")]
fn nearest(request: &Request, texture: &WideTexture, texels: &mut [Lanes; 4]) {
    let (level, axes) = (
        texture.level(request.texture.first_level),
        Axis::both(request),
    );
    let mut words = [Ints::splat(0); VECTORS];
    for (vector, word) in words.iter_mut().enumerate() {
        let [s, t] = position(request, &axes, vector * WIDTH);
        let (x, y) = (
            axes[0].nearest(s, level.extent[0]),
            axes[1].nearest(t, level.extent[1]),
        );
        *word = texture.load(texture.column_bytes(&level, x) + texture.row_bytes(&level, y));
    }
    decode(request, texture, &words, texels);
}

/// Finishes an unfiltered read, one component at a time.
#[inline(always)]
fn decode(
    request: &Request,
    texture: &WideTexture,
    words: &[Ints; VECTORS],
    texels: &mut [Lanes; 4],
) {
    for component in active_lanes(fill_constants(request, texture, texels)) {
        let channel = request.texture.swizzle.0[component % 4] as usize % 4;
        let mut values = texture.fields[channel].decode(words);
        if let Some(divisor) = request.texture.divisors[channel] {
            for value in &mut values {
                *value = *value / Floats::splat(divisor);
            }
        }
        for (vector, value) in values.into_iter().enumerate() {
            narrowed(request, value.as_ints()).store(&mut texels[component % 4], vector * WIDTH);
        }
    }
}

/// Writes the components that the swizzle makes constant, and returns the others that are wanted.
#[inline(always)]
fn fill_constants(request: &Request, texture: &WideTexture, texels: &mut [Lanes; 4]) -> u32 {
    let wanted = u32::from(request.read.components & 0b1111);
    for component in active_lanes(wanted & !texture.stored_components) {
        let value = super::output(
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

#[target_feature(enable = "avx2,f16c")]
fn bilinear(request: &Request, texture: &WideTexture, mask: LaneMask, texels: &mut [Lanes; 4]) {
    let (level, axes) = (
        texture.level(request.texture.first_level),
        Axis::both(request),
    );
    let components = fill_constants(request, texture, texels);
    for vector in 0..vectors_in(mask) {
        let square = Square::new(
            texture,
            &level,
            &axes,
            position(request, &axes, vector * WIDTH),
        );
        for component in active_lanes(components) {
            let field = &texture.unorm_components[component % 4];
            let value = square.filter(field) / Floats::splat(field.divisor);
            narrowed(request, value.as_ints()).store(&mut texels[component % 4], vector * WIDTH);
        }
    }
}

#[target_feature(enable = "avx2,f16c")]
fn mipmapped(request: &Request, texture: &WideTexture, mask: LaneMask, texels: &mut [Lanes; 4]) {
    if !is_plain(request) || request.is_anisotropic() {
        return;
    }
    let (axes, components) = (
        Axis::both(request),
        fill_constants(request, texture, texels),
    );
    // Levels are chosen first, since so much waits for them.
    let mut levels = [(Ints::splat(0), Floats::splat(0.0)); VECTORS];
    for (vector, levels) in levels.iter_mut().enumerate() {
        let footprint: Footprint<Floats> = request.footprint(vector * WIDTH, true);
        *levels = choose_levels(
            request,
            request.limited_lod(footprint.lod, vector * WIDTH).to_ints(),
        );
    }
    for (vector, &(level, weight)) in levels.iter().enumerate().take(vectors_in(mask)) {
        let position = position(request, &axes, vector * WIDTH);
        let near = Square::new(texture, &texture.levels(level), &axes, position);
        let has_next = Floats::splat(0.0).is_below(weight);
        let far = match has_next.to_mask() {
            0 => None,
            _ => Some(Square::new(
                texture,
                &texture.levels(level - has_next),
                &axes,
                position,
            )),
        };
        for component in active_lanes(components) {
            let field = &texture.unorm_components[component % 4];
            let mut value = near.filter(field);
            if let Some(far) = &far {
                value = value + (far.filter(field) - value) * weight;
            }
            narrowed(request, (value / Floats::splat(field.divisor)).as_ints())
                .store(&mut texels[component % 4], vector * WIDTH);
        }
    }
}

/// How many vectors it takes to reach the highest lane.
#[inline(always)]
fn vectors_in(mask: LaneMask) -> usize {
    VECTORS - mask.leading_zeros() as usize / WIDTH
}

/// Both coordinates, with whole repeats removed.
#[inline(always)]
fn position(request: &Request, axes: &[Axis; 2], lane: usize) -> [Floats; 2] {
    let [s, t, _] = request.read.coordinates;
    [
        axes[0].reduce(Floats::load(s, lane)),
        axes[1].reduce(Floats::load(t, lane)),
    ]
}

/// Repeats or clamps without branching.
struct Axis {
    repeats: Ints,
}

impl Axis {
    #[inline(always)]
    fn both(request: &Request) -> [Self; 2] {
        let [s, t, _] = request.sampler.wrap;
        [
            Self {
                repeats: Ints::splat(-i32::from(s == Wrap::Repeat)),
            },
            Self {
                repeats: Ints::splat(-i32::from(t == Wrap::Repeat)),
            },
        ]
    }

    /// Into 0..=1. Clamping here gives the texels that clamping their indices would.
    #[inline(always)]
    fn reduce(&self, position: Floats) -> Floats {
        (position - (position.round_down().as_ints() & self.repeats).as_floats()).limit(0.0, 1.0)
    }

    #[inline(always)]
    fn nearest(&self, position: Floats, size: Ints) -> Ints {
        self.wrap_high((position * size.to_floats()).to_ints(), size)
    }

    /// The two texels around a position, and the weight of the second.
    #[inline(always)]
    fn linear(&self, position: Floats, size: Ints) -> ([Ints; 2], Floats) {
        let fixed = to_fixed(position * size.to_floats()).to_ints() + Ints::splat(FIXED_ONE / 2);
        let high = fixed >> Ints::splat(FRACTION_BITS as i32);
        let low = high - Ints::splat(1);
        (
            [
                low.select((size - Ints::splat(1)) & self.repeats, low),
                self.wrap_high(high, size),
            ],
            fraction(fixed),
        )
    }

    /// For an index of 0 to `size`.
    #[inline(always)]
    fn wrap_high(&self, index: Ints, size: Ints) -> Ints {
        (index - size).select(index, self.repeats.clears(size - Ints::splat(1)))
    }
}

/// One component of a plain unsigned normalised format.
#[derive(Clone, Copy, Default)]
pub(super) struct UnormField {
    pub shift: i32,
    pub mask: i32,
    pub divisor: f32,
}

/// The 2x2 pixels of each lane.
struct Square {
    words: [Ints; 4],
    weights: [Floats; 2],
}

impl Square {
    #[inline(always)]
    fn new(
        texture: &WideTexture,
        level: &LevelOf<Ints>,
        axes: &[Axis; 2],
        [s, t]: [Floats; 2],
    ) -> Self {
        let ((x, across), (y, down)) = (
            axes[0].linear(s, level.extent[0]),
            axes[1].linear(t, level.extent[1]),
        );
        let (left, right) = (
            texture.column_bytes(level, x[0]),
            texture.column_bytes(level, x[1]),
        );
        let (top, bottom) = (
            texture.row_bytes(level, y[0]),
            texture.row_bytes(level, y[1]),
        );
        Self {
            words: texture.gather(&[left + top, right + top, left + bottom, right + bottom], 0),
            weights: [across, down],
        }
    }

    #[inline(always)]
    fn filter(&self, field: &UnormField) -> Floats {
        let mut taps = [Floats::splat(0.0); 4];
        for (tap, &word) in taps.iter_mut().zip(&self.words) {
            *tap = (word >> Ints::splat(field.shift) & Ints::splat(field.mask)).to_floats();
        }
        super::filter::bilinear_of_finite(taps, self.weights)
    }
}
