//! Two overlapping triangles, whose corners lie on the sub-pixel grid, through each part of a pass.

use ash::vk;
use russet_commands::{
    Attachment, BindPoint, BufferRange, ColorAttachment, Draw, GraphicsPipeline, IndexBuffer,
    IndirectDraws, Load, OcclusionQuery, Rendering,
};
use russet_ir::{
    Api, Axis, Builder, Builtin, Interpolation, Machine, Output, SamplePoint, ScalarKind, Shader,
    Slot, Stage, SystemValue, TextureMode, TextureOperands, Value, Values,
};
use russet_layout::{Dimension, Filter, ImageShape, PixelFormat};
use russet_pipeline::abi::PipelineLayout;
use russet_pipeline::tile::color_format;
use russet_pipeline::{
    Blend, BlendEquation, ColorTarget, GraphicsState, InputRate, Multisample, VertexAttribute,
    compile_graphics,
};
use zerocopy::IntoBytes;

use super::{Step, textures};
use crate::Result;
use crate::bench::Bench;
use crate::compare::Tolerance;

/// Four tiles.
const EDGE_PX: u32 = 64;
const FLOATS: vk::Format = vk::Format::R32G32B32A32_SFLOAT;
/// The hardware's arithmetic for interpolation is not public.
const INTERPOLATED: Tolerance = Tolerance::Floats(1e-3);
/// X and Y in pixels, depth, W, and a colour. The second triangle lies behind the first.
const VERTICES: [[f32; 8]; 6] = [
    [3.25, 2.5, 0.25, 1.0, 1.0, 0.25, 0.0, 0.5],
    [60.75, 9.0, 0.25, 2.0, 0.0, 1.0, 0.25, 0.75],
    [12.0, 58.5, 0.25, 4.0, 0.25, 0.0, 1.0, 1.0],
    [62.5, 61.25, 0.5, 2.0, 0.5, 0.75, 1.0, 0.25],
    [50.25, 1.75, 0.5, 1.0, 1.0, 1.0, 0.0, 1.0],
    [1.5, 40.0, 0.5, 1.0, 0.0, 0.5, 0.5, 0.0],
];
const ALL: Draw = Draw {
    indexed: false,
    count: VERTICES.len() as u32,
    instances: 1,
    first: 0,
    vertex_offset: 0,
    first_instance: 0,
};

#[derive(Clone, Copy)]
struct Scene {
    format: vk::Format,
    samples: u32,
    load: Load,
    has_depth_and_stencil: bool,
    blend: Option<Blend>,
    /// Gives the colour.
    fragment: fn(&Builder) -> Values,
    draw: fn(&mut Bench) -> Result<()>,
}

const PLAIN: Scene = Scene {
    format: FLOATS,
    samples: 1,
    load: Load::Clear([0.5f32.to_bits(); 4]),
    has_depth_and_stencil: false,
    blend: None,
    fragment: flat,
    draw: draw_all,
};

fn draw_all(bench: &mut Bench) -> Result<()> {
    bench.recorder.draw(ALL);
    Ok(())
}

fn slot(location: u8, component: u8) -> Slot {
    Slot {
        location,
        component,
    }
}

fn varyings(
    b: &Builder,
    interpolation: Interpolation,
    point: SamplePoint,
    arguments: &[Value],
) -> Values {
    let load = |component| Api::LoadVarying {
        slot: slot(0, component),
        interpolation,
        point,
    };
    (0..4)
        .map(|component| b.api(load(component), arguments)[0])
        .collect()
}

fn flat(b: &Builder) -> Values {
    varyings(b, Interpolation::Flat, SamplePoint::Center, &[])
}

fn smooth(b: &Builder) -> Values {
    varyings(b, Interpolation::Perspective, SamplePoint::Center, &[])
}

fn pixel(b: &Builder) -> [Value; 2] {
    [0, 1].map(|axis| b.system(SystemValue::Pixel(axis)))
}

fn sample(b: &Builder, mode: TextureMode) -> Values {
    let indices = b.push_constants(0, 2);
    let coordinates = pixel(b).map(|at| b.fmul(b.u2f(at), 0.09375));
    let mut operands = TextureOperands::new(indices[0], indices[1], &coordinates);
    operands.lod = (mode == TextureMode::Bias).then(|| b.constant(0.75));
    let shape = russet_ir::ImageShape::plain(russet_ir::Dimension::D2, ScalarKind::Float);
    b.texture(shape, mode, &operands)
}

fn draw_textured(bench: &mut Bench) -> Result<()> {
    let indices = textures::descriptors(bench, textures::FLAT, Filter::Linear)?;
    bench
        .recorder
        .push_constants(BindPoint::Graphics, 0, indices.as_bytes());
    draw_all(bench)
}

impl Scene {
    fn step(self, name: &str) -> Step {
        Step::new(format!("draw/{name}"), move |bench| self.record(bench))
    }

    fn attachment(
        &self,
        bench: &mut Bench,
        name: &'static str,
        format: PixelFormat,
        load: Load,
    ) -> Result<Attachment> {
        let shape = ImageShape {
            samples: self.samples,
            page_aligned_layers: true,
            ..ImageShape::new_2d(format.channels, EDGE_PX, EDGE_PX)
        };
        Ok(Attachment {
            surface: bench.image(name, (Dimension::D2, format), shape)?,
            level: 0,
            load,
            store: true,
        })
    }

    fn rendering(&self, bench: &mut Bench) -> Result<Rendering> {
        let extent = vk::Extent2D::default().width(EDGE_PX).height(EDGE_PX);
        let mut rendering = Rendering {
            area: extent.into(),
            layers: 1,
            ..Rendering::default()
        };
        rendering.colors[0] = Some(ColorAttachment {
            format: self.format,
            attachment: self.attachment(
                bench,
                "colour",
                color_format(self.format)?.pixel,
                self.load,
            )?,
        });
        if self.has_depth_and_stencil {
            let (depth, far) = (
                color_format(vk::Format::R32_SFLOAT)?.pixel,
                Load::Clear([1f32.to_bits(); 4]),
            );
            rendering.depth = Some(self.attachment(bench, "depth", depth, far)?);
            rendering.stencil = Some(self.attachment(
                bench,
                "stencil",
                PixelFormat::STENCIL,
                Load::Clear([7; 4]),
            )?);
        }
        Ok(rendering)
    }

    fn shaders(&self) -> [Shader; 2] {
        let [mut vertex, mut fragment] = [Stage::Vertex, Stage::Fragment].map(Shader::new);
        let b = vertex.builder();
        let attribute =
            |location, component| b.api(Api::LoadAttribute(slot(location, component)), &[])[0];
        let [x, y, z, w] = [0, 1, 2, 3].map(|component| attribute(0, component));
        let [x, y] = [x, y].map(|px| b.ffma(px, 2.0 / EDGE_PX as f32, -1.0));
        for (component, value) in (0..).zip([b.fmul(x, w), b.fmul(y, w), b.fmul(z, w), w]) {
            b.store_output(Output::Position(component), value);
            b.store_output(
                Output::Location(slot(0, component)),
                attribute(1, component),
            );
        }
        let b = fragment.builder();
        for (component, value) in (0..).zip((self.fragment)(&b)) {
            b.store_output(Output::Location(slot(0, component)), value);
        }
        [vertex, fragment]
    }

    fn record(&self, bench: &mut Bench) -> Result<()> {
        let attribute = |location| VertexAttribute {
            location,
            binding: 0,
            format: FLOATS,
            offset_bytes: location * size_of::<[f32; 4]>() as u32,
            rate: InputRate::Vertex,
        };
        let mut state = GraphicsState {
            attributes: vec![attribute(0), attribute(1)],
            multisample: Multisample::new(self.samples),
            ..GraphicsState::default()
        };
        state.colors[0] = ColorTarget {
            blend: self.blend,
            ..ColorTarget::replace(self.format)
        };
        let [vertex, fragment] = self.shaders();
        let program = compile_graphics(vertex, Some(fragment), &PipelineLayout::default(), &state)?;
        let pipeline = bench.keep(GraphicsPipeline::new(&bench.machine.heaps, &program)?);
        let (rendering, vertices) = (
            self.rendering(bench)?,
            range(bench, "vertices", VERTICES.as_bytes())?,
        );
        let recorder = &mut bench.recorder;
        // The area covers its attachments, so no clear is left to draw.
        let _ = recorder.begin_rendering(&rendering);
        let viewports = recorder.viewports_mut();
        viewports.viewports[0] = vk::Viewport::default()
            .width(EDGE_PX as f32)
            .height(EDGE_PX as f32)
            .max_depth(1.0);
        viewports.scissors[0] = rendering.area;
        let raster = recorder.raster_state_mut();
        (raster.depth_test, raster.depth_write) =
            (self.has_depth_and_stencil, self.has_depth_and_stencil);
        raster.depth_compare = vk::CompareOp::LESS;
        recorder.bind_graphics_pipeline(&pipeline);
        recorder.bind_vertex_buffer(0, vertices);
        recorder.set_vertex_stride(0, size_of_val(&VERTICES[0]) as u32);
        (self.draw)(bench)
    }
}

fn range(bench: &mut Bench, name: &'static str, bytes: &[u8]) -> Result<BufferRange> {
    Ok(BufferRange {
        address: bench.buffer(name, bytes)?,
        size_bytes: bytes.len() as u64,
    })
}

fn geometry() -> [Step; 7] {
    let drawing = |name, draw| Scene { draw, ..PLAIN }.step(name);
    [
        drawing("clear", |_| Ok(())),
        PLAIN.step("flat triangles"),
        Scene {
            load: Load::Load,
            ..PLAIN
        }
        .step("load"),
        drawing("scissor and culling", |bench| {
            bench.recorder.viewports_mut().scissors[0].extent.width = 37;
            bench.recorder.raster_state_mut().cull_mode = vk::CullModeFlags::BACK;
            draw_all(bench)
        }),
        drawing("indexed strip", |bench| {
            let range = range(
                bench,
                "indices",
                [5u16, 0, 2, 1, u16::MAX, 4, 3, 1].as_bytes(),
            )?;
            let raster = bench.recorder.raster_state_mut();
            (raster.topology, raster.primitive_restart) =
                (vk::PrimitiveTopology::TRIANGLE_STRIP, true);
            bench.recorder.bind_index_buffer(IndexBuffer {
                range,
                kind: vk::IndexType::UINT16,
            });
            bench.recorder.draw(Draw {
                indexed: true,
                count: 8,
                ..ALL
            });
            Ok(())
        }),
        drawing("indirect", |bench| {
            let arguments = bench.buffer("arguments", [3u32, 2, 3, 0].as_bytes())?;
            bench.recorder.draw_indirect(IndirectDraws {
                indexed: false,
                arguments,
                stride_bytes: 16,
                count: 1,
                count_address: None,
            });
            Ok(())
        }),
        drawing("occlusion query", |bench| {
            let pool = bench.buffer("query", [0u64; 2].as_bytes())?;
            bench.recorder.set_occlusion_query(Some(OcclusionQuery {
                pool,
                index: 1,
                precise: true,
            }));
            draw_all(bench)
        }),
    ]
}

fn tests() -> [Step; 5] {
    let deep = Scene {
        has_depth_and_stencil: true,
        ..PLAIN
    };
    let shading = |name, fragment| Scene { fragment, ..deep }.step(name);
    let stencil = |bench: &mut Bench| {
        let raster = bench.recorder.raster_state_mut();
        raster.stencil_test = true;
        raster.stencil = [vk::StencilOpState {
            pass_op: vk::StencilOp::INCREMENT_AND_WRAP,
            depth_fail_op: vk::StencilOp::INVERT,
            compare_op: vk::CompareOp::ALWAYS,
            write_mask: u32::MAX,
            ..Default::default()
        }; 2];
        draw_all(bench)
    };
    [
        deep.step("depth test"),
        Scene {
            draw: stencil,
            ..deep
        }
        .step("stencil test"),
        shading("discard", |b| {
            let [x, y] = pixel(b);
            b.machine(Machine::Demote, &[b.ine(b.iand(b.ixor(x, y), 4), 0)]);
            flat(b)
        }),
        shading("written depth", |b| {
            b.store_output(
                Output::Depth,
                b.fmul(b.u2f(pixel(b)[0]), 1.0 / EDGE_PX as f32),
            );
            flat(b)
        }),
        shading("built-ins", |b| {
            let [x, y] = [0, 1].map(|axis| b.builtin(Builtin::FragCoord(axis)));
            let facing = b.bool_to_word(b.builtin(Builtin::FrontFacing));
            Values::from_slice(&[x, y, b.u2f(facing), b.u2f(b.builtin(Builtin::SampleMask))])
        }),
    ]
}

fn shading() -> [Step; 5] {
    let shading = |name, fragment| Scene { fragment, ..PLAIN }.step(name).within(INTERPOLATED);
    let textured = |name, fragment| {
        Scene {
            fragment,
            draw: draw_textured,
            ..PLAIN
        }
        .step(name)
        .within(textures::FILTERED)
    };
    [
        shading("linear varyings", |b| {
            varyings(b, Interpolation::Linear, SamplePoint::Center, &[])
        }),
        shading("perspective varyings", smooth),
        shading("derivatives", |b| {
            let axes = [Axis::X, Axis::Y, Axis::X, Axis::Y];
            let derivative = |(axis, value)| {
                b.machine(
                    Machine::Derivative {
                        axis,
                        coarse: false,
                    },
                    &[value],
                )[0]
            };
            axes.into_iter().zip(smooth(b)).map(derivative).collect()
        }),
        textured("texture", |b| sample(b, TextureMode::Implicit)),
        textured("texture with bias", |b| sample(b, TextureMode::Bias)),
    ]
}

fn tile_memory() -> [Step; 7] {
    let over = BlendEquation {
        op: vk::BlendOp::ADD,
        source: vk::BlendFactor::SRC_ALPHA,
        destination: vk::BlendFactor::ONE_MINUS_SRC_ALPHA,
    };
    let bytes = Scene {
        format: vk::Format::R8G8B8A8_UNORM,
        ..PLAIN
    };
    let blended = Scene {
        blend: Some(Blend {
            color: over,
            alpha: over,
        }),
        ..bytes
    };
    let sampled = |name, fragment| {
        Scene {
            samples: 4,
            fragment,
            ..bytes
        }
        .step(name)
    };
    let read_back = |b: &Builder| {
        let [x, y] = pixel(b).map(|at| b.iand(at, 31));
        let load = Machine::LoadTileAt {
            offset_words: 0,
            sample_mask: 1,
        };
        let word = b.machine(load, &[b.ior(x, b.ishl(y, 16))])[0];
        Values::from_slice(&[b.fmul(word, 0.5); 4])
    };
    let one_triangle = |bench: &mut Bench| {
        bench.recorder.draw(Draw { count: 3, ..ALL });
        Ok(())
    };
    [
        bytes.step("8-bit colour"),
        blended.step("blending"),
        Scene {
            samples: 2,
            ..bytes
        }
        .step("2 samples"),
        Scene {
            samples: 4,
            ..blended
        }
        .step("4 samples with blending"),
        sampled("centroid", |b| {
            varyings(b, Interpolation::Linear, SamplePoint::Centroid, &[])
        }),
        sampled("varyings at a sample", |b| {
            varyings(
                b,
                Interpolation::Linear,
                SamplePoint::Sample,
                &[b.constant(2)],
            )
        }),
        Scene {
            fragment: read_back,
            draw: one_triangle,
            ..PLAIN
        }
        .step("a named pixel of the tile"),
    ]
    .map(|step| step.within(Tolerance::Bytes(1)))
}

pub fn steps() -> Vec<Step> {
    let steps = geometry().into_iter().chain(tests());
    steps.chain(shading()).chain(tile_memory()).collect()
}
