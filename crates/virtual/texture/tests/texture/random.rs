//! Random images, samplers and reads.

use russet_lanes::*;
use russet_layout::*;

use crate::bench::*;

pub fn any_image(noise: &mut Noise) -> Bench {
    let plain: Vec<_> = VulkanFormat::ALL
        .iter()
        .filter(|format| !format.pixel.channels.is_block())
        .collect();
    let format = if noise.one_in(4) {
        &VulkanFormat::ALL[noise.below(VulkanFormat::ALL.len() as u32) as usize]
    } else if noise.one_in(4) {
        format("B8G8R8A8_UNORM")
    } else {
        noise.pick(&plain)
    };
    let channels = format.pixel.channels;
    let dimension = if noise.one_in(2) || channels.is_block() {
        Dimension::D2
    } else {
        noise.pick(Dimension::ALL)
    };
    let limit = noise.pick(&[3, 20, 150]);
    let mut shape = ImageShape::new_2d(channels, 1 + noise.below(limit), 1 + noise.below(limit));
    shape.height_px = if dimension.is_cube() {
        shape.width_px
    } else {
        shape.height_px
    };
    shape.is_3d = dimension == Dimension::D3;
    shape.layers = dimension.faces()
        * if dimension.is_array() || shape.is_3d {
            1 + noise.below(3)
        } else {
            1
        };
    match dimension.is_multisampled() {
        true => shape.samples = noise.pick(&[2, 4]),
        false if noise.one_in(6) => shape.tiling = Tiling::linear_for(channels, shape.width_px),
        false => {
            (shape.mipmapped, shape.tiling) = (
                !noise.one_in(3),
                noise.pick(&[Tiling::Tiled, Tiling::Twiddled]),
            )
        }
    }
    let mut bench = Bench::new(format, dimension, shape);
    let words: Vec<u32> = (0..bench.layout.size_bytes() / 4)
        .map(|_| noise.word())
        .collect();
    bench.space.write(IMAGE, &words[..]).unwrap();
    if noise.one_in(3) {
        bench.texture.swizzle = Swizzle([(); 4].map(|_| noise.pick(Component::ALL)));
        bench.texture.first_level = noise.below(3);
    }
    bench
}

pub fn any_sampler(noise: &mut Noise) -> SamplerDescriptor {
    let wraps = noise.pick(&[Wrap::ALL, &[Wrap::Repeat, Wrap::ClampToEdge]]);
    SamplerDescriptor {
        min_lod_64ths: noise.pick(&[0, 0, 0, 90]),
        max_lod_64ths: noise.pick(&[896, 896, 150]),
        anisotropy_log2: noise.pick(&[0, 0, 0, 0, 1, 4]),
        magnify: noise.pick(Filter::ALL),
        minify: noise.pick(Filter::ALL),
        mip: noise.pick(MipFilter::ALL),
        wrap: [(); 3].map(|_| noise.pick(wraps)),
        unnormalized: noise.one_in(12),
        compare: noise.pick(CompareFunction::ALL),
        border: noise.pick(Border::ALL),
        seamful_cubes: noise.one_in(4),
    }
}

/// Quads of nearby floats, with some wild lanes.
fn floats(noise: &mut Noise, low: f32, high: f32) -> Lanes {
    let (spread, mut centre) = (noise.pick(&[0.002, 0.05, 0.5]), 0.0);
    // The centre of every texture with an odd size.
    let on_one_spot = noise.one_in(5);
    Lanes::from_fn(|lane| {
        centre = match lane % 4 {
            _ if on_one_spot => 0.5,
            0 => noise.float(low, high),
            _ => centre,
        };
        match noise.below(60) {
            _ if on_one_spot => centre.to_bits(),
            0 => noise.word(),
            1 => noise
                .pick(&[0.0, 1.0, -1.0, f32::NAN, f32::INFINITY])
                .to_bits(),
            _ => (centre + noise.float(-spread, spread)).to_bits(),
        }
    })
}

fn integers(noise: &mut Noise, limit: u32) -> Lanes {
    Lanes::from_fn(|_| {
        if noise.one_in(40) {
            noise.word()
        } else {
            noise.below(limit + 2).wrapping_sub(1)
        }
    })
}

/// Makes a random read that suits `dimension`, and passes it to `check`.
pub fn with_any_read(
    noise: &mut Noise,
    dimension: Dimension,
    check: impl FnOnce(LaneMask, &TextureRead<Operand>),
) {
    use TextureAction::*;
    let gather = Gather(noise.below(4) as u8);
    let action = noise.pick(&[
        Sample, Sample, Sample, Sample, Fetch, Fetch, gather, QueryLod,
    ]);
    let kind = match dimension {
        Dimension::D1 | Dimension::D1Array => Coordinates::D1,
        Dimension::D3 => Coordinates::D3,
        Dimension::Cube | Dimension::CubeArray => {
            noise.pick(&[Coordinates::CubeDirection, Coordinates::CubeFace])
        }
        _ => Coordinates::D2,
    };
    let mut position = [(); 3].map(|_| {
        if action == Fetch {
            integers(noise, 20)
        } else {
            floats(noise, -1.5, 2.5)
        }
    });
    if kind == Coordinates::CubeFace {
        position[2] = integers(noise, 6);
    }
    let lod = if action == Fetch {
        integers(noise, 4)
    } else {
        floats(noise, -1.0, 4.0)
    };
    let gradients = [(); 6].map(|_| floats(noise, -0.1, 0.1));
    let (small, offsets, reference) = (
        integers(noise, 3),
        Lanes::from_fn(|_| noise.word()),
        floats(noise, 0.0, 1.0),
    );
    let [dx, dy] =
        [0, 3].map(|first| [0, 1, 2].map(|axis| Operand::Lanes(&gradients[first + axis])));
    let (lod, small) = (Operand::Lanes(&lod), Operand::Lanes(&small));
    let read = TextureRead {
        action,
        kind,
        coordinates: position.each_ref().map(Operand::Lanes),
        layer: dimension.is_array().then_some(small),
        sample: dimension.is_multisampled().then_some(small),
        lod: noise.pick(&[
            Lod::Implicit,
            Lod::Bias(lod),
            Lod::Explicit(lod),
            Lod::Gradient { dx, dy },
        ]),
        min_lod: noise.one_in(8).then_some(Operand::Lanes(&reference)),
        reference: noise.one_in(6).then_some(Operand::Lanes(&reference)),
        offsets: noise.one_in(4).then_some(Operand::Lanes(&offsets)),
        components: noise.pick(&[0b1111, 0b1111, 0b0001, 0b1010]),
        narrow: noise.one_in(6),
        ..sample_at([0.0; 3])
    };
    check(
        if noise.one_in(2) {
            !0
        } else {
            noise.word() | 1
        },
        &read,
    );
}

/// Checks that two ways of reading gave the same bits wherever the read asks for any.
pub fn assert_same(
    bench: &Bench,
    sampler: &SamplerDescriptor,
    mask: LaneMask,
    read: &TextureRead<Operand>,
    [fast, general]: &[[Lanes; 4]; 2],
) {
    // Which of two NaNs an addition keeps is the compiler's choice.
    let is_nan = |word: u32| {
        !bench.texture.surface.format.number.is_integer()
            && if read.narrow {
                word & 0x7fff > 0x7c00
            } else {
                f32::from_bits(word).is_nan()
            }
    };
    for component in active_lanes(read.components.into()) {
        for lane in active_lanes(mask) {
            let (fast, general) = (fast[component].0[lane], general[component].0[lane]);
            assert!(
                fast == general || is_nan(fast) && is_nan(general),
                "{fast:#x} != {general:#x}\n{:?}\n{sampler:?}\n{:x?}",
                bench.texture,
                read.map(&mut |operand| operand.lane(lane)),
            );
        }
    }
}
