//! Builds the texture reads that have no known instruction from those that have one.
//!
//! A read first gets an explicit level of detail, which costs it anisotropic filtering. If its
//! texel offset still has no mode, the coordinates are moved instead, for each level that is read.

use russet_ir::{Builder, TextureMode, Value, Values};
use russet_layout::descriptor::MipFilter;

use super::descriptor::{LOD_STEPS, Sampler, View};
use super::sample::Read;
use crate::Options;

/// The word of a query's result that is the unclamped level of detail.
const QUERY_LOD_WORD: usize = 1;

pub fn read(b: &Builder, mut read: Read, options: &Options) -> Values {
    if read.mode == TextureMode::Lod {
        apply_minimum(b, &mut read);
    }
    if let Some(result) = read.native(b) {
        return result;
    }
    let view = View::new(b, options, read.operands.texture);
    if let TextureMode::Gather(_) = read.mode {
        return with_moved_coordinates(b, &read, &view, b.constant(0));
    }
    let read = with_explicit_lod(b, read, &view);
    let sampler = || Sampler::new(b, options, read.operands.sampler);
    (read.native(b)).unwrap_or_else(|| level_by_level(b, &read, &view, &sampler()))
}

fn with_explicit_lod(b: &Builder, mut read: Read, view: &View) -> Read {
    let given = read.operands.lod.unwrap_or(b.constant(0.0));
    let lod = match read.mode {
        TextureMode::Gradient => lod_of_gradients(b, &read, view),
        TextureMode::Implicit | TextureMode::Bias => b.fadd(implicit_lod(b, &read), given),
        _ => given,
    };
    read.mode = TextureMode::Lod;
    read.operands.lod = Some(lod);
    read.operands.ddx.clear();
    read.operands.ddy.clear();
    apply_minimum(b, &mut read);
    read
}

fn apply_minimum(b: &Builder, read: &mut Read) {
    if let (Some(lod), Some(minimum)) = (&mut read.operands.lod, read.operands.min_lod.take()) {
        *lod = b.fmax(*lod, minimum);
    }
}

fn implicit_lod(b: &Builder, read: &Read) -> Value {
    let mut query = read.clone();
    query.mode = TextureMode::QueryLod;
    let operands = &mut query.operands;
    (operands.lod, operands.compare, operands.min_lod) = (None, None, None);
    operands.offset.clear();
    query.native(b).expect("every shape has a biased mode")[QUERY_LOD_WORD]
}

fn lod_of_gradients(b: &Builder, read: &Read, view: &View) -> Value {
    let operands = &read.operands;
    let size = view.size(b.constant(0), operands.coordinates.len());
    let [across, down] = [&operands.ddx, &operands.ddy].map(|gradient| {
        let texels: Values = match read.is_cube() {
            true => gradient_on_face(b, &operands.coordinates, gradient, size[0]),
            false => gradient
                .iter()
                .zip(&size)
                .map(|(&d, &size)| b.fmul(d, size))
                .collect(),
        };
        let square = |sum, &d| b.ffma(d, d, sum);
        texels[1..]
            .iter()
            .fold(b.fmul(texels[0], texels[0]), square)
    });
    b.fmul(b.flog2(b.fmax(across, down)), 0.5)
}

/// The gradient, in texels, of a direction divided by its major axis. That axis gives zero.
fn gradient_on_face(b: &Builder, direction: &[Value], gradient: &[Value], size: Value) -> Values {
    let larger = |(major, change), (&axis, &slope)| {
        let wins = b.flt(b.fabs(major), b.fabs(axis));
        (b.select(wins, axis, major), b.select(wins, slope, change))
    };
    let axes = || direction.iter().zip(gradient);
    let (major, change) = axes().skip(1).fold((direction[0], gradient[0]), larger);
    let inverse = b.frcp(major);
    let growth = b.fmul(change, inverse);
    let scale = b.fmul(b.fmul(size, 0.5), inverse);
    let on_face = |(&axis, &slope)| b.fmul(b.ffma(b.fneg(axis), growth, slope), scale);
    axes().map(on_face).collect()
}

/// Applies the texel offset as it is on this level.
fn with_moved_coordinates(b: &Builder, read: &Read, view: &View, level: Value) -> Values {
    let mut read = read.clone();
    let offsets = std::mem::take(&mut read.operands.offset);
    let sizes = view.size(level, offsets.len());
    let coordinates = read.operands.coordinates.iter_mut();
    for (coordinate, (offset, size)) in coordinates.zip(offsets.into_iter().zip(sizes)) {
        *coordinate = b.ffma(b.i2f(offset), b.frcp(size), *coordinate);
    }
    read.native(b).expect("every shape has an explicit mode")
}

/// Chooses levels as the sampler would, reads each with its own offset, and blends them.
fn level_by_level(b: &Builder, read: &Read, view: &View, sampler: &Sampler) -> Values {
    let lod = sampler.clamp(read.operands.lod.unwrap_or(b.constant(0.0)));
    let level = b.fmin(lod, view.last_level());
    let nearest = b.fmax(b.fceil(b.fsub(level, 0.5)), 0.0);
    let blends = sampler.has_mip_filter(MipFilter::Linear);
    let single = b.select(sampler.has_mip_filter(MipFilter::None), 0.0, nearest);
    let lower = b.select(blends, b.ffloor(level), single);
    let weight = b.select(blends, b.fsub(level, lower), 0.0);
    let on_level = |level, lod| {
        let mut read = read.clone();
        read.operands.lod = Some(lod);
        with_moved_coordinates(b, &read, view, b.f2u(level))
    };
    // The least step above zero still picks the minifying filter.
    let first = on_level(lower, b.fmax(lower, b.fmin(lod, 1.0 / LOD_STEPS)));
    let blend = || {
        let upper = b.fadd(lower, 1.0);
        let pairs = first.iter().zip(on_level(upper, upper));
        pairs
            .map(|(&low, high)| b.ffma(b.fsub(high, low), weight, low))
            .collect()
    };
    b.if_values(b.flt(0.0, weight), blend, || first.clone())
}
