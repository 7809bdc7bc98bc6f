//! The pipelines that cover the viewport with one triangle: clears, blits and resolves.

use std::mem::offset_of;
use std::sync::Arc;

use ash::vk;
use russet_ir::{
    Api, Binding, Builder, Builtin, Dimension, ImageShape, Output, ScalarKind, Shader, Slot, Stage,
    TextureMode, TextureOperands, Value, Values,
};
use russet_pipeline::abi::{self, PipelineLayout, SetLayout};
use russet_pipeline::limits::MAX_COLOR_ATTACHMENTS;
use russet_pipeline::{
    ColorTarget, Error, GraphicsProgram, GraphicsState, Multisample, compile_graphics,
};
use zerocopy::{Immutable, IntoBytes};

use super::argument;

/// The set that holds the source, as one combined image and sampler.
pub(crate) const SOURCE_SET: u32 = 0;
const SOURCE: Binding = Binding {
    set: SOURCE_SET as u16,
    binding: 0,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Fragment {
    /// Takes [`ClearArguments`], and writes the attachments that have a bit in the mask.
    Clear { colors: u8 },
    /// Takes [`TransferArguments`] that give normalised coordinates.
    Blit { is_3d: bool, texel: ScalarKind },
    /// Takes [`TransferArguments`] that give pixels, and averages this many samples.
    Resolve { samples: u32, texel: ScalarKind },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct DrawKey {
    pub fragment: Fragment,
    pub formats: [vk::Format; MAX_COLOR_ATTACHMENTS],
    pub samples: u32,
    /// Each instance goes to the layer of its index.
    pub layered: bool,
    pub multiview: bool,
}

/// The words of a `VkClearColorValue` for each attachment.
pub(crate) type ClearArguments = [[u32; 4]; MAX_COLOR_ATTACHMENTS];

/// The source of a fragment is its position times `scale`, plus `offset`.
#[derive(Clone, Copy, Debug, IntoBytes, Immutable)]
#[repr(C)]
pub(crate) struct TransferArguments {
    pub scale: [f32; 2],
    pub offset: [f32; 3],
}

impl DrawKey {
    /// For a pass with one single-sampled layer of one attachment.
    pub fn transfer(fragment: Fragment, format: vk::Format) -> Self {
        let mut formats = [vk::Format::UNDEFINED; MAX_COLOR_ATTACHMENTS];
        formats[0] = format;
        Self {
            fragment,
            formats,
            samples: 1,
            layered: false,
            multiview: false,
        }
    }

    pub fn compile(&self) -> Result<GraphicsProgram, Error> {
        let written = if let Fragment::Clear { colors } = self.fragment {
            colors
        } else {
            1
        };
        let is_written = |index: usize| written >> index & 1 != 0;
        let mut fragment = Shader::new(Stage::Fragment);
        let b = fragment.builder();
        for location in (0..MAX_COLOR_ATTACHMENTS).filter(|&index| is_written(index)) {
            for (component, value) in (0..).zip(self.color(&b, location)) {
                b.store_output(
                    Output::Location(Slot {
                        location: location as u8,
                        component,
                    }),
                    value,
                );
            }
        }
        let state = GraphicsState {
            colors: std::array::from_fn(|index| match is_written(index) {
                true => ColorTarget::replace(self.formats[index]),
                false => ColorTarget {
                    format: self.formats[index],
                    ..ColorTarget::default()
                },
            }),
            multisample: Multisample::new(self.samples),
            multiview: self.multiview,
            ..GraphicsState::default()
        };
        let source = abi::Binding {
            number: SOURCE.binding.into(),
            kind: vk::DescriptorType::COMBINED_IMAGE_SAMPLER,
            count: 1,
        };
        let layout = PipelineLayout::new(vec![Arc::new(SetLayout::new(&[source])?)])?;
        compile_graphics(
            self.vertex_shader(),
            (written != 0).then_some(fragment),
            &layout,
            &state,
        )
    }

    /// Its corners are (-1, -1), (3, -1) and (-1, 3). The viewport supplies the depth.
    fn vertex_shader(&self) -> Shader {
        let mut shader = Shader::new(Stage::Vertex);
        let b = shader.builder();
        let vertex = b.builtin(Builtin::VertexIndex);
        let [x, y] = [1, 2].map(|far_corner| b.select(b.ieq(vertex, far_corner), 3.0, -1.0));
        for (axis, value) in (0..).zip([x, y, b.constant(0.0), b.constant(1.0)]) {
            b.store_output(Output::Position(axis), value);
        }
        if self.layered {
            b.store_output(Output::Layer, b.builtin(Builtin::InstanceIndex));
        }
        shader
    }

    fn color(&self, b: &Builder, location: usize) -> Values {
        match self.fragment {
            Fragment::Clear { .. } => {
                b.push_constants((location * size_of::<[u32; 4]>()) as u32, 4)
            }
            Fragment::Blit { is_3d, texel } => {
                let dimension = if is_3d { Dimension::D3 } else { Dimension::D2 };
                let position = &source_position(b)[..dimension.coordinates()];
                read(
                    b,
                    ImageShape::plain(dimension, texel),
                    TextureMode::Lod,
                    position,
                    b.constant(0.0),
                )
            }
            Fragment::Resolve { samples, texel } => {
                let shape = ImageShape {
                    multisampled: true,
                    ..ImageShape::plain(Dimension::D2, texel)
                };
                let [x, y, _] = source_position(b);
                let pixel = [b.f2u(x), b.f2u(y)];
                mean(b, 0..samples, &|sample| {
                    read(b, shape, TextureMode::Fetch, &pixel, b.constant(sample))
                })
            }
        }
    }
}

fn source_position(b: &Builder) -> [Value; 3] {
    let offset = |axis: usize| argument(b, offset_of!(TransferArguments, offset) + 4 * axis);
    let [x, y] = [0, 1].map(|axis| {
        let scale = argument(b, offset_of!(TransferArguments, scale) + 4 * axis);
        b.ffma(
            b.builtin(Builtin::FragCoord(axis as u8)),
            scale,
            offset(axis),
        )
    });
    [x, y, offset(2)]
}

fn read(
    b: &Builder,
    shape: ImageShape,
    mode: TextureMode,
    coordinates: &[Value],
    lod: Value,
) -> Values {
    let operands = TextureOperands {
        lod: Some(lod),
        ..TextureOperands::new(b.constant(0), b.constant(0), coordinates)
    };
    b.api(
        Api::Texture {
            image: SOURCE,
            sampler: SOURCE,
            texture: operands.describe(shape, mode),
        },
        &operands.pack(),
    )
}

/// Halves pairwise, which neither overflows nor changes samples that are all equal.
fn mean(b: &Builder, samples: std::ops::Range<u32>, sample: &dyn Fn(u32) -> Values) -> Values {
    if samples.len() == 1 {
        return sample(samples.start);
    }
    let middle = samples.start.midpoint(samples.end);
    let (low, high) = (
        mean(b, samples.start..middle, sample),
        mean(b, middle..samples.end, sample),
    );
    low.into_iter()
        .zip(high)
        .map(|(low, high)| b.ffma(low, 0.5, b.fmul(high, 0.5)))
        .collect()
}
