//! Reads one lane of any request. This is the definition that the vector path must match.

use russet_lanes::{Cause, Coordinates, Lod, Operand, TextureAction};
use russet_layout::format::numbers::sign_extend;
use russet_layout::{CompareFunction, MipFilter, NumberType, Wrap};

use super::footprint::{Footprint, blend, to_fixed, to_nearest};
use super::real::Real;
use super::{FIXED_ONE, FRACTION_BITS, GATHER_ORDER, OFFSET_BITS, Request, cube};
use crate::blocks::BlockCache;
use crate::image::Position;

/// Four channels in filter units.
type Texel = [f32; 4];

fn blend_texels(from: Texel, to: Texel, weight: f32) -> Texel {
    std::array::from_fn(|channel| blend(from[channel], to[channel], weight))
}

/// The lower of two neighbouring texels on one axis, and the weight of the upper.
#[derive(Clone, Copy, Default)]
struct Span {
    index: i32,
    weight: f32,
}

/// One level as one lane sees it.
#[derive(Clone, Copy)]
struct View {
    lane: usize,
    level: u32,
    extent: [u32; 3],
    face: u32,
}

pub(super) struct Reader<'a> {
    request: &'a Request<'a>,
    blocks: &'a mut BlockCache,
    border: Texel,
}

impl<'a> Reader<'a> {
    pub fn new(request: &'a Request<'a>, blocks: &'a mut BlockCache) -> Self {
        let border = request
            .texture
            .border(request.sampler.border, request.custom_border);
        Self {
            request,
            blocks,
            border,
        }
    }

    pub fn read(&mut self, lane: usize) -> Result<[u32; 4], Cause> {
        match self.request.read.action {
            TextureAction::Sample => self.sample(lane).map(|texel| self.finish(texel)),
            TextureAction::Fetch => self.fetch(lane).map(|texel| self.finish(texel)),
            TextureAction::Gather(component) => {
                let footprint = self.request.footprint::<f32>(lane, false);
                let view = self.view(lane, 0, footprint.face);
                let [x, y, z] = self.spans(view, footprint.position, true);
                let taps = self.square(view, [x.index, y.index, z.index])?;
                Ok(GATHER_ORDER.map(|tap| self.finish(taps[tap])[usize::from(component) % 4]))
            }
            TextureAction::QueryLod => {
                let lod = self.request.footprint::<f32>(lane, true).lod;
                let (level, weight) = self.choose_level(self.request.limited_lod(lod, lane) as i32);
                Ok([(level as f32 + weight).to_bits(), lod.to_bits(), 0, 0])
            }
        }
    }

    /// From filter units to the shader's components.
    fn finish(&self, mut texel: Texel) -> [u32; 4] {
        let texture = self.request.texture;
        if self.request.read.reference.is_none() {
            for (value, unit) in texel.iter_mut().zip(texture.units) {
                *value = unit.map_or(*value, |unit| *value * unit);
            }
        }
        texture
            .swizzle
            .apply(texel.map(f32::to_bits), 0, texture.format.number.one())
    }

    fn view(&self, lane: usize, level: u32, face: f32) -> View {
        let texture = self.request.texture;
        let level = texture.first_level + level.min(texture.extra_levels);
        View {
            lane,
            level,
            extent: texture.image.shape.extent_px(level),
            face: face as u32,
        }
    }

    fn offset(&self, lane: usize, axis: usize) -> i32 {
        sign_extend(
            word(self.request.read.offsets, lane) >> (OFFSET_BITS * axis as u32),
            OFFSET_BITS,
        )
    }

    /// Fetches obey the sampler's wrap modes, and reach other levels only if it has a mip filter.
    fn fetch(&mut self, lane: usize) -> Result<Texel, Cause> {
        let request = self.request;
        let level = match request.read.lod {
            Lod::Explicit(level) if request.mip != MipFilter::None => level.lane(lane),
            _ => 0,
        };
        let given = request
            .read
            .coordinates
            .map(|coordinate| coordinate.lane(lane));
        let face = if request.is_cube { given[2].min(5) } else { 0 };
        let texel =
            std::array::from_fn(|axis| (given[axis] as i32).wrapping_add(self.offset(lane, axis)));
        self.tap(self.view(lane, level, face as f32), texel, false)
    }

    /// The level at or below a fixed-point level of detail, and the weight of the next.
    fn choose_level(&self, lod: i32) -> (u32, f32) {
        let lod = lod.min(self.request.texture.extra_levels as i32 * FIXED_ONE);
        match self.request.mip {
            MipFilter::None => (0, 0.0),
            MipFilter::Nearest => (((lod + FIXED_ONE / 2 - 1) >> FRACTION_BITS) as u32, 0.0),
            MipFilter::Linear => ((lod >> FRACTION_BITS) as u32, fraction(lod)),
        }
    }

    fn sample(&mut self, lane: usize) -> Result<Texel, Cause> {
        let request = self.request;
        let footprint: Footprint<f32> =
            request.footprint(lane, request.needs_lod() || request.is_anisotropic());
        let lod = request.limited_lod(footprint.lod, lane) as i32;
        let linear = request.interpolates[usize::from(lod > 0)];
        let (level, weight) = self.choose_level(lod);
        let mut probe = |position| {
            let near = self.filter(self.view(lane, level, footprint.face), position, linear)?;
            if weight == 0.0 {
                return Ok::<_, Cause>(near);
            }
            let far = self.filter(self.view(lane, level + 1, footprint.face), position, linear)?;
            Ok(blend_texels(near, far, weight))
        };
        let mut sum = probe(footprint.probe(0))?;
        if footprint.probes < 2.0 {
            return Ok(sum);
        }
        for index in 1..footprint.probes as u32 {
            let texel = probe(footprint.probe(index))?;
            sum = std::array::from_fn(|channel| sum[channel] + texel[channel]);
        }
        Ok(sum.map(|sum| sum / footprint.probes))
    }

    fn spans(&self, view: View, position: [f32; 3], linear: bool) -> [Span; 3] {
        let request = self.request;
        let mut spans = [Span::default(); 3];
        for (axis, span) in spans.iter_mut().enumerate().take(request.axes()) {
            let texels =
                request.to_texels(position[axis], view.extent[axis] as f32, request.wrap(axis));
            *span = match linear {
                true => {
                    let fixed = to_fixed(texels) as i32 - FIXED_ONE / 2;
                    Span {
                        index: fixed >> FRACTION_BITS,
                        weight: fraction(fixed),
                    }
                }
                false => Span {
                    index: to_nearest(texels) as i32,
                    weight: 0.0,
                },
            };
            span.index += self.offset(view.lane, axis);
        }
        spans
    }

    fn filter(&mut self, view: View, position: [f32; 3], linear: bool) -> Result<Texel, Cause> {
        let [x, y, z] = self.spans(view, position, linear);
        if !linear {
            return self.tap(view, [x.index, y.index, z.index], false);
        }
        let mut slice = |z| {
            let [a, b, c, d] = self.square(view, [x.index, y.index, z])?;
            Ok(blend_texels(
                blend_texels(a, b, x.weight),
                blend_texels(c, d, x.weight),
                y.weight,
            ))
        };
        let front = slice(z.index)?;
        if z.weight == 0.0 {
            Ok(front)
        } else {
            slice(z.index + 1).map(|back| blend_texels(front, back, z.weight))
        }
    }

    /// The 2x2 texels from `corner` on, in row order.
    fn square(&mut self, view: View, [x, y, z]: [i32; 3]) -> Result<[Texel; 4], Cause> {
        let mut taps = [[0.0; 4]; 4];
        let mut missing = None;
        for (index, tap) in taps.iter_mut().enumerate() {
            let texel = [x + index as i32 % 2, y + index as i32 / 2];
            let beyond = [0, 1].map(|axis| texel[axis] as u32 >= view.extent[axis]);
            match beyond {
                [true, true] if self.request.is_seamless() && missing.is_none() => {
                    missing = Some(index)
                }
                [true, _] | [_, true] if self.request.is_seamless() => {
                    let (face, [x, y]) = cube::across_edge(view.face, texel, view.extent[0]);
                    *tap = self.tap(View { face, ..view }, [x, y, 0], true)?;
                }
                _ => *tap = self.tap(view, [texel[0], texel[1], z], true)?,
            }
        }
        // Only three texels meet at the corner of a cube; their mean stands in for the fourth.
        if let Some(index) = missing {
            taps[index] = match self.request.texture.format.number.is_integer() {
                true => taps[3 - index],
                false => std::array::from_fn(|channel| {
                    taps.iter().map(|tap| tap[channel]).sum::<f32>() / 3.0
                }),
            };
        }
        Ok(taps)
    }

    /// One texel after wrapping and depth comparison.
    fn tap(&mut self, view: View, texel: [i32; 3], linear: bool) -> Result<Texel, Cause> {
        let request = self.request;
        let mut wrapped = Some([0; 3]);
        for axis in 0..request.axes() {
            let index = wrap(
                texel[axis],
                view.extent[axis] as i32,
                request.wrap(axis),
                linear,
            );
            wrapped = wrapped.zip(index).map(|(mut wrapped, index)| {
                wrapped[axis] = index;
                wrapped
            });
        }
        let value = match wrapped {
            Some(texel) => self.texel(view, texel)?,
            None => self.border,
        };
        Ok(request.read.reference.map_or(value, |reference| {
            [self.compare(f32::load(reference, view.lane), value[0]); 4]
        }))
    }

    fn compare(&self, reference: f32, depth: f32) -> f32 {
        let texture = self.request.texture;
        let depth = texture.units[0].map_or(depth, |unit| depth * unit);
        let reference = if texture.format.number == NumberType::Unorm {
            reference.limit(0.0, 1.0)
        } else {
            reference
        };
        let (reference, depth) = (reference.flushed(), depth.flushed());
        let passes = match self.request.sampler.compare {
            CompareFunction::LessOrEqual => reference <= depth,
            CompareFunction::GreaterOrEqual => reference >= depth,
            CompareFunction::Less => reference < depth,
            CompareFunction::Greater => reference > depth,
            CompareFunction::Equal => reference == depth,
            CompareFunction::NotEqual => reference != depth,
            CompareFunction::Always => true,
            CompareFunction::Never => false,
        };
        f32::from(passes)
    }

    fn texel(&mut self, view: View, [x, y, z]: [u32; 3]) -> Result<Texel, Cause> {
        let (read, texture) = (self.request.read, self.request.texture);
        if texture
            .swizzle
            .0
            .iter()
            .all(|component| component.channel().is_none())
        {
            return Ok([0.0; 4]);
        }
        let image = &texture.image;
        let layer = word(read.layer, view.lane).min(image.shape.layers - 1);
        let layer = match read.kind {
            Coordinates::D3 => z,
            _ if self.request.is_cube => {
                layer.min((image.shape.layers / 6).saturating_sub(1)) * 6 + view.face
            }
            _ => layer,
        };
        let mut at = Position {
            level: view.level,
            layer: layer.min(image.shape.layers - 1),
            xy_el: [x, y],
            sample: word(read.sample, view.lane) & (image.shape.samples - 1),
        };
        let [width, height] = texture.format.channels.block_px();
        if width > 1 {
            at.xy_el = [x / width, y / height];
            let texels = self.blocks.texels(texture.format, image.element(at)?);
            return Ok(texels[(y % height * width + x % width) as usize]);
        }
        let solid = if texture.may_have_solid_tiles {
            image.solid_color(at)?
        } else {
            None
        };
        Ok(texture.decode(solid.map_or_else(|| image.element(at), Ok)?))
    }
}

fn word(operand: Option<Operand>, lane: usize) -> u32 {
    operand.map_or(0, |operand| operand.lane(lane))
}

fn fraction(fixed: i32) -> f32 {
    (fixed & (FIXED_ONE - 1)) as f32 / FIXED_ONE as f32
}

/// The texel that stands at `index`, or `None` for the border.
fn wrap(index: i32, size: i32, wrap: Wrap, linear: bool) -> Option<u32> {
    let wrapped = match wrap {
        _ if (0..size).contains(&index) => index,
        Wrap::ClampToBorder => return None,
        Wrap::ClampToHalfBorder if linear => return None,
        Wrap::ClampToEdge | Wrap::ClampToHalfBorder => index.clamp(0, size - 1),
        Wrap::Repeat => index.rem_euclid(size),
        Wrap::MirroredRepeat => {
            let phase = index.rem_euclid(2 * size);
            phase.min(2 * size - 1 - phase)
        }
        Wrap::MirrorClampToEdge => index.max(!index).min(size - 1),
    };
    Some(wrapped as u32)
}
