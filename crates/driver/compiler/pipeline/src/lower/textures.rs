//! Texture reads and image queries.
//!
//! The hardware samples 2D, 3D and cube images. It neither clamps layers nor adds a sampler's bias.

use std::mem::offset_of;

use russet_ir::{
    Binding, Builder, Dimension, ImageShape, Machine, Stage, SystemValue, Texture, TextureMode,
    TextureOperands, Value, Values,
};
use russet_layout::image::MAX_EXTENT;

use super::border;
use super::descriptors::{Descriptor, Descriptors};
use crate::abi::descriptor::{SampledImage, Sampler};
use crate::abi::{FETCH_SAMPLER, TABLE_ENTRY_BYTES};
use crate::limits::TEXEL_BUFFER_ROW_TEXELS;
use crate::{Error, Robustness};

pub(super) fn levels(b: &Builder, image: Descriptor) -> Value {
    image.word(b, offset_of!(SampledImage, levels))
}

pub(super) fn samples(b: &Builder, image: Descriptor) -> Value {
    image.word(b, offset_of!(SampledImage, samples))
}

/// Width, height, and depth or layers.
pub(super) fn extent(b: &Builder, image: Descriptor) -> Values {
    image.words(b, offset_of!(SampledImage, size), 3)
}

pub(super) fn size(b: &Builder, image: Descriptor, shape: ImageShape, level: Value) -> Values {
    let extent = extent(b, image);
    let axes = if shape.dimension == Dimension::Cube {
        2
    } else {
        shape.dimension.coordinates()
    };
    // A null image stays at zero.
    let mut size: Values = extent[..axes]
        .iter()
        .map(|&size| b.umax(b.ushr(size, level), b.umin(size, 1)))
        .collect();
    size.push(extent[2]);
    size.resize(4, b.constant(0));
    size
}

/// Where an element of a texel buffer lies in the image that stands for it.
pub(super) fn fold_buffer_index(b: &Builder, index: Value) -> [Value; 2] {
    [
        b.iand(index, TEXEL_BUFFER_ROW_TEXELS - 1),
        b.ushr(index, TEXEL_BUFFER_ROW_TEXELS.ilog2()),
    ]
}

pub(super) fn read(
    b: &Builder,
    descriptors: Descriptors,
    image: Binding,
    sampler: Binding,
    texture: Texture,
    args: &[Value],
) -> Result<Values, Error> {
    let Texture {
        mut shape,
        mut mode,
        ..
    } = texture;
    let mut operands = texture.unpack(args);
    let image = descriptors.image(b, image, operands.texture)?;
    let fetch = mode == TextureMode::Fetch;
    let mut inside = b.constant(true);
    match shape.dimension {
        Dimension::D1 => {
            operands
                .coordinates
                .push(b.constant(if fetch { 0.0 } else { 0.5 }));
            for per_axis in [&mut operands.ddx, &mut operands.ddy, &mut operands.offset] {
                per_axis.extend((!per_axis.is_empty()).then(|| b.constant(0)));
            }
        }
        Dimension::Buffer => {
            inside = b.ult(operands.coordinates[0], extent(b, image)[0]);
            operands.coordinates =
                Values::from_slice(&fold_buffer_index(b, operands.coordinates[0]));
        }
        Dimension::Subpass => {
            for (axis, coordinate) in (0..).zip(&mut operands.coordinates) {
                *coordinate = b.iadd(*coordinate, b.system(SystemValue::Pixel(axis)));
            }
            shape.arrayed = true;
            operands.layer = Some(b.system(SystemValue::Layer));
        }
        Dimension::D2 | Dimension::D3 | Dimension::Cube => {}
    }
    if !matches!(shape.dimension, Dimension::D3 | Dimension::Cube) {
        shape.dimension = Dimension::D2;
    }

    let last_layer = || image.word(b, offset_of!(SampledImage, last_layer));
    let mut bordered = None;
    if fetch {
        if descriptors.robustness == Robustness::Checked {
            let limit = if shape.multisampled {
                samples(b, image)
            } else {
                levels(b, image)
            };
            inside = b.and(inside, b.ult(operands.lod.unwrap_or(b.constant(0)), limit));
            if let Some(layer) = operands.layer {
                inside = b.and(inside, b.uge(last_layer(), layer));
            }
        }
        // The fetch sampler's border gives zero for a texel that lies outside.
        operands.coordinates[0] = b.select(inside, operands.coordinates[0], 2 * MAX_EXTENT - 1);
        operands.sampler = b.constant(FETCH_SAMPLER.0 / TABLE_ENTRY_BYTES);
    } else {
        let sampler = descriptors.sampler(b, sampler, operands.sampler)?;
        mode = add_bias(
            b,
            mode,
            &mut operands,
            sampler.word(b, offset_of!(Sampler, lod_bias)),
        );
        operands.sampler = sampler.table_index(b);
        let has_border = shape.dimension != Dimension::Cube && mode != TextureMode::QueryLod;
        bordered = (descriptors.layout.custom_borders && has_border).then_some(sampler);
    }
    operands.layer = operands.layer.map(|layer| b.umin(layer, last_layer()));
    operands.texture = image.table_index(b);
    let texture = Texture {
        volatile: texture.volatile,
        ..operands.describe(shape, mode)
    };
    let through = |sampler| {
        b.machine(
            Machine::Texture(texture),
            &TextureOperands {
                sampler,
                ..operands.clone()
            }
            .pack(),
        )
    };
    Ok(match bordered {
        Some(sampler) => border::Read {
            image,
            sampler,
            mode,
            compare: operands.compare,
            through: &through,
        }
        .with_custom_border(b),
        None => through(operands.sampler),
    })
}

/// Adds the sampler's bias to the level of detail, and gives the mode that can hold it.
fn add_bias(
    b: &Builder,
    mode: TextureMode,
    operands: &mut TextureOperands,
    bias: Value,
) -> TextureMode {
    match mode {
        TextureMode::Implicit | TextureMode::Bias | TextureMode::Lod => {
            operands.lod = Some(operands.lod.map_or(bias, |lod| b.fadd(lod, bias)));
            let has_derivatives = b.shader().info.stage == Stage::Fragment;
            if mode != TextureMode::Lod && has_derivatives {
                TextureMode::Bias
            } else {
                TextureMode::Lod
            }
        }
        TextureMode::Gradient => {
            let scale = b.fexp2(bias);
            operands
                .ddx
                .iter_mut()
                .chain(&mut operands.ddy)
                .for_each(|slope| *slope = b.fmul(*slope, scale));
            mode
        }
        TextureMode::Fetch | TextureMode::Gather(_) | TextureMode::QueryLod => mode,
    }
}
