//! Serves samples, gathers and fetches eight lanes at a time.
//!
//! Invariant: a lane that is served has the bits that [`super::general`] gives it. The rare cases
//! (the edge of a cube face, an offset that wraps twice) are handed back instead of handled.

mod blocks;
mod filter;
mod plain;
mod texels;
mod vector;

use russet_lanes::{LANES, LaneMask, Lanes, Lod, TextureAction};
use russet_layout::{Component, MipFilter};

use super::footprint::{Footprint, blend};
use super::real::Real;
use super::{FIXED_ONE, FRACTION_BITS, GATHER_ORDER, Request};
use crate::blocks::BlockCache;
use filter::{Filter, Texel, fraction};
pub(super) use texels::{Conversion, Field, LevelOf, WideTexture};
use vector::{Floats, Ints, WIDTH};

impl Request<'_> {
    /// Bit n is set if a wanted component comes from stored channel n.
    #[inline(always)]
    fn needed_channels(&self) -> u32 {
        let mut channels = 0;
        for (index, component) in self.texture.swizzle.0.into_iter().enumerate() {
            channels |= u32::from(self.read.components >> index & 1) << component as u32;
        }
        channels & 0b1111
    }
}

/// Serves what it can of `mask` and returns the lanes that are left.
#[inline]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_unsafe))]
pub(super) fn serve(
    request: &Request,
    mask: LaneMask,
    blocks: &mut BlockCache,
    texels: &mut [Lanes; 4],
) -> LaneMask {
    let Some(texture) = &request.texture.wide else {
        return mask;
    };
    // SAFETY: a `WideTexture` exists only on a CPU with these features.
    if unsafe { plain::serve(request, texture, mask, texels) } {
        return 0;
    }
    let path = match request.read.action {
        TextureAction::Sample if request.is_anisotropic() => sample_anisotropic,
        TextureAction::Sample => sample_any,
        TextureAction::Fetch if !request.is_cube => fetch_any,
        TextureAction::Gather(_) => gather_any,
        _ => return mask,
    };
    // SAFETY: as above.
    unsafe { path(request, texture, mask, blocks, texels) }
}

/// Declares a path that runs `$step` on each vector with a lane in the mask. Repeating the
/// conditions of [`serve`] lets the compiler drop every test that they settle.
macro_rules! path {
    ($name:ident, $step:ident, |$request:ident| $given:expr) => {
        #[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2,f16c"))]
        fn $name(
            $request: &Request,
            texture: &WideTexture,
            mask: LaneMask,
            blocks: &mut BlockCache,
            texels: &mut [Lanes; 4],
        ) -> LaneMask {
            if !$given {
                return mask;
            }
            let mut filter = Filter::new($request, texture, blocks);
            for vector in 0..LANES / WIDTH {
                if filter.start(vector * WIDTH, mask) {
                    $step(&mut filter, texels);
                }
            }
            filter.missed & mask
        }
    };
}

path!(sample_any, sample, |request| !request.is_anisotropic());
path!(sample_anisotropic, sample_probes, |request| request
    .is_anisotropic());
path!(fetch_any, fetch, |request| !request.is_cube);
path!(gather_any, gather, |request| request.mip == MipFilter::None);

#[inline(always)]
fn sample(filter: &mut Filter, texels: &mut [Lanes; 4]) {
    let footprint = filter
        .request
        .footprint(filter.lane, filter.request.needs_lod());
    let texel = probe(filter, &footprint, footprint.position);
    finish(filter, &texel, texels);
}

#[inline(always)]
fn sample_probes(filter: &mut Filter, texels: &mut [Lanes; 4]) {
    let footprint: Footprint<Floats> = filter.request.footprint(filter.lane, true);
    let mut sum = [Floats::splat(0.0); 4];
    for index in 0.. {
        let wanted = Floats::splat(index as f32).is_below(footprint.probes);
        if !filter.any(wanted) {
            break;
        }
        let texel = probe(filter, &footprint, footprint.probe(index));
        for (sum, value) in sum.iter_mut().zip(texel) {
            *sum = if index == 0 {
                value
            } else {
                wanted.select_floats(*sum + value, *sum)
            };
        }
    }
    for sum in &mut sum {
        *sum = footprint
            .probes
            .if_not_below(Floats::splat(2.0), *sum / footprint.probes, *sum);
    }
    finish(filter, &sum, texels);
}

/// Filters one or two levels at `position`.
#[inline(always)]
fn probe(filter: &mut Filter, footprint: &Footprint<Floats>, position: [Floats; 3]) -> Texel {
    let (request, zero) = (filter.request, Ints::splat(0));
    let lod = request.limited_lod(footprint.lod, filter.lane).to_ints();
    let [magnified, minified] = request.interpolates;
    let linear = lod.exceeds(zero).select(
        Ints::splat(-i32::from(minified)),
        Ints::splat(-i32::from(magnified)),
    );
    let (mut level, weight) = choose_levels(request, lod);
    let has_next = Floats::splat(0.0).is_below(weight);
    let mut result = [Floats::splat(0.0); 4];
    for pass in 0..1 + usize::from(filter.any(has_next)) {
        let texel = filter.filter(
            &filter.texture.levels(level),
            position,
            footprint.face,
            linear,
        );
        for (result, value) in result.iter_mut().zip(texel) {
            *result = if pass == 0 {
                value
            } else {
                blend(*result, value, weight)
            };
        }
        level = level - has_next;
    }
    result
}

/// The level at or below each fixed-point level of detail, and the weight of the next.
#[inline(always)]
fn choose_levels(request: &Request, lod: Ints) -> (Ints, Floats) {
    let lod = lod.min(Ints::splat(request.texture.extra_levels as i32 * FIXED_ONE));
    let (lod, weight) = match request.mip {
        MipFilter::None => (Ints::splat(0), Floats::splat(0.0)),
        MipFilter::Nearest => (lod + Ints::splat(FIXED_ONE / 2 - 1), Floats::splat(0.0)),
        MipFilter::Linear => (lod, fraction(lod)),
    };
    (
        (lod >> Ints::splat(FRACTION_BITS as i32))
            + Ints::splat(request.texture.first_level as i32),
        weight,
    )
}

#[inline(always)]
fn fetch(filter: &mut Filter, texels: &mut [Lanes; 4]) {
    let request = filter.request;
    let (first, extra) = (request.texture.first_level, request.texture.extra_levels);
    let level = match request.read.lod {
        Lod::Explicit(level) if request.mip != MipFilter::None => {
            let level = Ints::load(level, filter.lane).min_unsigned(Ints::splat(extra as i32));
            filter.texture.levels(level + Ints::splat(first as i32))
        }
        _ => filter.texture.level(first),
    };
    let [x, y, z] = request.read.coordinates;
    let texel = [
        Ints::load(x, filter.lane),
        Ints::load(y, filter.lane),
        Ints::load(z, filter.lane),
    ];
    let texel = filter.nearest(&level, texel, Floats::splat(0.0));
    finish(filter, &texel, texels);
}

#[inline(always)]
fn gather(filter: &mut Filter, texels: &mut [Lanes; 4]) {
    let request = filter.request;
    let TextureAction::Gather(component) = request.read.action else {
        return;
    };
    let footprint: Footprint<Floats> = request.footprint(filter.lane, false);
    let component = request.texture.swizzle.0[usize::from(component) % 4];
    let level = filter.texture.level(request.texture.first_level);
    let taps = filter.gather(
        &level,
        footprint.position,
        footprint.face,
        component.channel().unwrap_or(0),
    );
    for (lanes, tap) in texels.iter_mut().zip(GATHER_ORDER) {
        output(request, component, taps[tap]).store(lanes, filter.lane);
    }
}

#[inline(always)]
fn finish(filter: &Filter, texel: &Texel, texels: &mut [Lanes; 4]) {
    let request = filter.request;
    for (index, (lanes, component)) in texels.iter_mut().zip(request.texture.swizzle.0).enumerate()
    {
        if request.read.components >> index & 1 != 0 {
            output(request, component, texel[component as usize % 4]).store(lanes, filter.lane);
        }
    }
}

/// From a channel in filter units to the shader's component.
#[inline(always)]
fn output(request: &Request, component: Component, value: Floats) -> Ints {
    let word = match component {
        Component::Zero => Ints::splat(0),
        Component::One => Ints::splat(request.texture.format.number.one() as i32),
        channel => match request.texture.units[channel as usize % 4] {
            Some(unit) if request.read.reference.is_none() => {
                (value * Floats::splat(unit)).as_ints()
            }
            _ => value.as_ints(),
        },
    };
    narrowed(request, word)
}

#[inline(always)]
fn narrowed(request: &Request, word: Ints) -> Ints {
    match request.read.narrow {
        false => word,
        true if request.gives_integers() => word & Ints::splat(u16::MAX.into()),
        true => word.as_floats().to_halves(),
    }
}
