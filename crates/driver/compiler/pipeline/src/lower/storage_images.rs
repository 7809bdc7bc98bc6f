//! Stores and atomics on images, as accesses to global memory. They are always bounds-checked, and
//! take the format from the descriptor, so shaders need not declare one.

use std::mem::offset_of;

use russet_ir::{
    Access, Atomic, Builder, Dimension, ImageShape, Machine, ScalarKind, Space, Value, Values,
    Wide, Width,
};
use russet_layout::NumberType;

use super::descriptors::Descriptor;
use super::{textures, write_if};
use crate::abi::descriptor::StorageImage;
use crate::encoding::encode_field;

struct Texel {
    inside: Value,
    layer: Wide,
    offset_bytes: Value,
    element_bytes: Value,
    number_code: Value,
}

/// Moves bit n of a 16-bit value to bit 2n.
fn spread_bits(b: &Builder, value: Value) -> Value {
    [
        (8u32, 0x00ff_00ffu32),
        (4, 0x0f0f_0f0f),
        (2, 0x3333_3333),
        (1, 0x5555_5555),
    ]
    .into_iter()
    .fold(value, |value, (shift, mask)| {
        b.iand(b.ior(value, b.ishl(value, shift)), mask)
    })
}

/// Finds the texel that the start of `args` names, and gives the arguments after it.
fn locate<'a>(
    b: &Builder,
    image: Descriptor,
    shape: ImageShape,
    args: &'a [Value],
) -> (Texel, &'a [Value]) {
    let (coordinates, rest) = args.split_at(shape.dimension.coordinates());
    let (layer, rest) = rest.split_at(shape.arrayed.into());
    let (sample, data) = rest.split_at(shape.multisampled.into());
    let or_zero = |value: Option<&Value>| value.copied().unwrap_or(b.constant(0));
    let position = [
        coordinates[0],
        or_zero(coordinates.get(1)),
        or_zero(coordinates.get(2).or(layer.first())),
    ];
    let samples = if shape.multisampled {
        textures::samples(b, image)
    } else {
        b.constant(1)
    };
    let sample = or_zero(sample.first());
    let extent = textures::extent(b, image);
    let inside = (0..3).fold(b.ult(sample, samples), |inside, axis| {
        b.and(inside, b.ult(position[axis], extent[axis]))
    });

    let memory = image.words(b, offset_of!(StorageImage, address), 4);
    let (address, layer_stride_bytes, element_bytes) =
        (b.wide(memory[0], memory[1]), memory[2], memory[3]);
    let tiling = image.words(b, offset_of!(StorageImage, tiling_and_number), 4);
    let element = if shape.dimension == Dimension::Buffer {
        position[0]
    } else {
        let [(column, x), (row, y)] = [0, 1].map(|axis| {
            let tile = b.ushr(position[axis], tiling[axis]);
            (
                tile,
                spread_bits(b, b.isub(position[axis], b.ishl(tile, tiling[axis]))),
            )
        });
        let tile_start = b.ishl(b.imad(row, tiling[2], column), b.iadd(tiling[0], tiling[1]));
        b.iadd(tile_start, b.imad(y, 2, x))
    };
    let texel = Texel {
        inside,
        layer: b.wide_add(address, b.widening_mul(position[2], layer_stride_bytes)),
        offset_bytes: b.imul(b.imad(element, samples, sample), element_bytes),
        element_bytes,
        number_code: tiling[3],
    };
    (texel, data)
}

pub(super) fn store(b: &Builder, image: Descriptor, shape: ImageShape, args: &[Value]) -> Values {
    let (texel, color) = locate(b, image, shape, args);
    let sizes = image.words(b, offset_of!(StorageImage, bits), 4);
    let places = image.words(b, offset_of!(StorageImage, first_bit), 4);
    let mut words = [b.constant(0); 4];
    for (component, &value) in color.iter().enumerate() {
        let encode = |number| encode_field(b, number, sizes[component], value);
        let or_else = |number: NumberType, other| {
            b.select(
                b.ieq(texel.number_code, number as u32),
                encode(number),
                other,
            )
        };
        let field = match shape.texel {
            ScalarKind::Unsigned => encode(NumberType::Uint),
            ScalarKind::Signed => encode(NumberType::Sint),
            ScalarKind::Float => or_else(
                NumberType::Unorm,
                or_else(NumberType::Snorm, encode(NumberType::Float)),
            ),
        };
        let field = b.select(
            b.ieq(sizes[component], 0),
            0,
            b.ishl(field, places[component]),
        );
        for (index, word) in (0u32..).zip(&mut words) {
            *word = b.ior(
                *word,
                b.select(b.ieq(b.ushr(places[component], 5), index), field, 0),
            );
        }
    }
    b.if_then(texel.inside, || {
        for access in [
            Access::one(Width::Bits8),
            Access::one(Width::Bits16),
            Access::words(1),
            Access::words(2),
            Access::words(4),
        ] {
            b.if_then(b.ieq(texel.element_bytes, access.bytes()), || {
                b.store_global_as(
                    access,
                    texel.layer,
                    texel.offset_bytes,
                    &words[..access.count.into()],
                );
            });
        }
    });
    Values::new()
}

pub(super) fn atomic(
    b: &Builder,
    image: Descriptor,
    shape: ImageShape,
    atomic: Atomic,
    args: &[Value],
) -> Values {
    let (texel, data) = locate(b, image, shape, args);
    let args = [
        &[texel.layer.low, texel.layer.high, texel.offset_bytes],
        data,
    ]
    .concat();
    write_if(
        b,
        texel.inside,
        Machine::Atomic(Space::Global, atomic),
        &args,
    )
}
