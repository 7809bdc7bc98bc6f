//! Reads of images full of noise, and a write, from compute shaders.

use russet_codegen::Options;
use russet_ir::{
    Dimension as Axes, Machine, ScalarKind, TextureMode, TextureOperands, Value, Values,
};
use russet_isa::apple9::Apple9;
use russet_isa::text::assemble;
use russet_layout::{
    Channels, CompareFunction, Dimension, Filter, Generation, ImageShape, MipFilter, NumberType,
    PbeDescriptor, PixelFormat, SamplerDescriptor, Swizzle, TextureDescriptor, Wrap,
};
use russet_pipeline::abi::TABLE_ENTRY_BYTES;

use super::Step;
use super::kernel::{Inputs, Kernel, compile, dispatch, shader};
use crate::Result;
use crate::bench::Bench;
use crate::compare::Tolerance;

/// How the hardware weighs texels and picks levels is not public.
pub const FILTERED: Tolerance = Tolerance::Floats(0.03);
const UNFILTERED: Tolerance = Tolerance::Floats(1e-6);
const EDGE_PX: u32 = 16;
const LAYERS: u32 = 6;
const RGBA8: PixelFormat = PixelFormat::new(Channels::R8G8B8A8, NumberType::Unorm);
const DEPTH16: PixelFormat = PixelFormat::new(Channels::R16, NumberType::Unorm);
pub const FLAT: (Dimension, PixelFormat) = (Dimension::D2, RGBA8);

/// Gives the table indices of a mipmapped image and of a sampler.
pub fn descriptors(
    bench: &mut Bench,
    kind: (Dimension, PixelFormat),
    filter: Filter,
) -> Result<[u32; 2]> {
    let (dimension, format) = kind;
    let shape = ImageShape {
        layers: if dimension == Dimension::D2 {
            1
        } else {
            LAYERS
        },
        is_3d: dimension == Dimension::D3,
        mipmapped: true,
        page_aligned_layers: true,
        ..ImageShape::new_2d(format.channels, EDGE_PX, EDGE_PX)
    };
    let texture = TextureDescriptor {
        surface: bench.image("texture", kind, shape)?,
        swizzle: Swizzle::IDENTITY,
        first_level: 0,
        last_level: EDGE_PX.ilog2(),
    };
    let sampler = SamplerDescriptor {
        magnify: filter,
        minify: filter,
        mip: if filter == Filter::Linear {
            MipFilter::Linear
        } else {
            MipFilter::Nearest
        },
        wrap: [Wrap::Repeat, Wrap::MirroredRepeat, Wrap::ClampToEdge],
        compare: CompareFunction::Less,
        ..SamplerDescriptor::default()
    };
    Ok([
        bench.descriptor(&texture.pack(Generation::Apple9)?)?,
        bench.descriptor(&sampler.pack(Generation::Apple9)?)?,
    ])
}

/// The operands come with coordinates that lie clear of the edges of texels and faces.
fn read(
    name: &str,
    kind: (Dimension, PixelFormat),
    (filter, mode): (Filter, TextureMode),
    complete: fn(&Kernel, &mut TextureOperands),
) -> Step {
    let axes = match kind.0 {
        Dimension::D3 => Axes::D3,
        Dimension::Cube => Axes::Cube,
        _ => Axes::D2,
    };
    let shape = russet_ir::ImageShape {
        arrayed: kind.0.is_array(),
        ..russet_ir::ImageShape::plain(axes, ScalarKind::Float)
    };
    let build = move |k: &Kernel| {
        let coordinates =
            [0, 1, 2].map(|axis| k.ffma(k.inputs[axis], 0.75, 0.011 * (axis + 1) as f32));
        let [texture, sampler] = k.descriptors;
        let mut operands =
            TextureOperands::new(texture, sampler, &coordinates[..axes.coordinates()]);
        operands.layer = shape.arrayed.then(|| k.urem(k.thread, LAYERS));
        operands.lod = (mode == TextureMode::Lod).then(|| k.u2f(k.iand(k.thread, 1)));
        complete(k, &mut operands);
        let words = if operands.compare.is_some() { 1 } else { 4 };
        k.results(&k.texture(shape, mode, &operands)[..words]);
    };
    let step = Step::new(format!("texture/{name}"), move |bench| {
        let descriptors = descriptors(bench, kind, filter)?;
        dispatch(
            bench,
            &compile(shader(build))?,
            Inputs::Quarters,
            descriptors,
        )
    });
    step.within(if filter == Filter::Linear {
        FILTERED
    } else {
        UNFILTERED
    })
}

fn own_pixel(k: &Kernel) -> [Value; 2] {
    [
        k.iand(k.thread, EDGE_PX - 1),
        k.ushr(k.thread, EDGE_PX.ilog2()),
    ]
}

/// An instruction can name only the first samplers as constants, so the preamble moves their table.
fn constant_sampler(bench: &mut Bench) -> Result<()> {
    let [texture, sampler] = descriptors(bench, FLAT, Filter::Nearest)?;
    let mut program = compile(shader(|k| {
        let mut operands = TextureOperands::new(k.descriptors[0], k.constant(0), &own_pixel(k));
        operands.lod = Some(k.constant(0));
        let shape = russet_ir::ImageShape::plain(Axes::D2, ScalarKind::Float);
        k.results(&k.texture(shape, TextureMode::Fetch, &operands));
    }))?;
    let (word, table) = (
        Options::default().sampler_table_word,
        sampler * TABLE_ENTRY_BYTES,
    );
    let moving = assemble::<Apple9>(&format!("mov e{word}, {table}\nwait wait=1"))?;
    if let Some(start) = program.binary.preamble_offset.map(|offset| offset as usize) {
        program.binary.code.splice(start..start, moving);
    }
    dispatch(bench, &program, Inputs::Quarters, [texture, sampler])
}

fn write(bench: &mut Bench) -> Result<()> {
    let image = PbeDescriptor {
        surface: bench.image(
            "image",
            FLAT,
            ImageShape::new_2d(RGBA8.channels, EDGE_PX, EDGE_PX),
        )?,
        swizzle: Swizzle::IDENTITY,
        level: 0,
        last_level: 0,
    };
    let index = bench.descriptor(&image.pack(Generation::Apple9)?)?;
    let store = shader(|k| {
        let arguments = [&k.descriptors[..1], &own_pixel(k), &k.inputs].concat();
        k.machine(Machine::StoreImage { float: true }, &arguments);
    });
    dispatch(bench, &compile(store)?, Inputs::Quarters, [index, 0])
}

pub fn steps() -> Vec<Step> {
    use {Filter::*, TextureMode::*};
    let plain: fn(&Kernel, &mut TextureOperands) = |_, _| {};
    vec![
        read("fetch", FLAT, (Nearest, Fetch), |k, operands| {
            operands.coordinates = Values::from_slice(&own_pixel(k));
            operands.lod = Some(k.constant(0));
        }),
        read("nearest", FLAT, (Nearest, Lod), plain),
        read("offset", FLAT, (Nearest, Lod), |k, operands| {
            operands.offset = Values::from_slice(&[k.constant(-3), k.constant(5)]);
        }),
        read("gather", FLAT, (Nearest, Gather(1)), plain),
        read("array", (Dimension::D2Array, RGBA8), (Nearest, Lod), plain),
        read(
            "comparison",
            (Dimension::D2, DEPTH16),
            (Nearest, Lod),
            |k, operands| {
                operands.compare = Some(k.constant(0.5));
            },
        ),
        read("bilinear", FLAT, (Linear, Lod), plain),
        read("trilinear", FLAT, (Linear, Lod), |k, operands| {
            operands.lod = Some(k.inputs[3])
        }),
        read("gradients", FLAT, (Linear, Gradient), |k, operands| {
            let (along, zero) = (k.fmul(k.inputs[3], 0.125), k.constant(0.0));
            operands.ddx = Values::from_slice(&[along, zero]);
            operands.ddy = Values::from_slice(&[zero, along]);
        }),
        read("volume", (Dimension::D3, RGBA8), (Linear, Lod), plain),
        read("cube", (Dimension::Cube, RGBA8), (Linear, Lod), plain),
        Step::new("texture/constant sampler", constant_sampler).within(UNFILTERED),
        Step::new("texture/write", write).within(Tolerance::Bytes(1)),
    ]
}
