//! Splits a graphics pipeline's description into state that is compiled and settings that are not.
//!
//! Vulkan lets a pointer hold anything when its state is ignored, so each is followed only after
//! the test that says it is not.

use ash::vk::{self, DynamicState as Dynamic};
use russet_commands::DepthBias;
use russet_pipeline::limits::MAX_COLOR_ATTACHMENTS;
use russet_pipeline::{
    Blend, BlendEquation, GraphicsState, InputRate, Multisample, VertexAttribute,
};

use super::setting::{Setting, StencilOps};
use super::shader::StageSource;
use super::{Pipeline, Recipe, Supply};
use crate::abi::{In, array, object, pointee};
use crate::descriptor::layout::PipelineLayout;
use crate::device::Device;
use crate::error::{Error, Result};
use crate::render_pass::RenderPass;

type Info<'a> = In<'a, vk::GraphicsPipelineCreateInfo<'a>>;

fn on(flag: vk::Bool32) -> bool {
    flag != vk::FALSE
}

/// What the pipeline draws to.
#[derive(Default)]
struct Targets {
    colors: Vec<vk::Format>,
    depth_or_stencil: bool,
    multiview: bool,
}

impl Targets {
    fn new(info: Info, rasterizes: bool) -> Result<Self> {
        if let Some(pass) = object!(info, render_pass as Option<RenderPass>) {
            let subpass = pass.subpass(info.subpass as usize)?;
            let formats = subpass
                .colors
                .iter()
                .map(|color| color.map(|color| pass.attachments[color.attachment].format));
            return Ok(Self {
                colors: formats.map(Option::unwrap_or_default).collect(),
                depth_or_stencil: subpass.depth_stencil.is_some(),
                multiview: subpass.view_mask != 0,
            });
        }
        let Some(rendering) = info.next::<vk::PipelineRenderingCreateInfo>() else {
            return Ok(Self::default());
        };
        let colors = rasterizes.then(|| {
            array!(
                rendering,
                p_color_attachment_formats,
                color_attachment_count
            )
            .values()
            .to_vec()
        });
        let formats = [
            rendering.depth_attachment_format,
            rendering.stencil_attachment_format,
        ];
        Ok(Self {
            colors: colors.unwrap_or_default(),
            depth_or_stencil: formats != [vk::Format::UNDEFINED; 2],
            multiview: rendering.view_mask != 0,
        })
    }
}

struct Builder<'a> {
    dynamic: &'a [Dynamic],
    state: GraphicsState,
    settings: Vec<Setting>,
}

impl Builder<'_> {
    fn is_dynamic(&self, states: &[Dynamic]) -> bool {
        states.iter().any(|state| self.dynamic.contains(state))
    }

    fn set(&mut self, settings: impl IntoIterator<Item = Setting>) {
        for setting in settings {
            if !self.is_dynamic(setting.dynamic_states()) {
                self.settings.push(setting);
            }
        }
    }

    fn vertex_input(&mut self, input: In<vk::PipelineVertexInputStateCreateInfo>) -> Result {
        let bindings = array!(
            input,
            p_vertex_binding_descriptions,
            vertex_binding_description_count
        )
        .values();
        let divisors = input.next::<vk::PipelineVertexInputDivisorStateCreateInfoKHR>();
        let divisors = divisors.map_or(&[][..], |state| {
            array!(
                state,
                p_vertex_binding_divisors,
                vertex_binding_divisor_count
            )
            .values()
        });
        self.set(bindings.iter().map(|binding| Setting::VertexStride {
            binding: binding.binding,
            stride_bytes: binding.stride,
        }));
        for attribute in array!(
            input,
            p_vertex_attribute_descriptions,
            vertex_attribute_description_count
        )
        .iter()
        {
            let binding = bindings
                .iter()
                .find(|binding| binding.binding == attribute.binding)
                .ok_or(Error::Invalid("a vertex attribute has no binding"))?;
            let divisor = divisors
                .iter()
                .find(|divisor| divisor.binding == attribute.binding);
            self.state.attributes.push(VertexAttribute {
                location: attribute.location,
                binding: attribute.binding,
                format: attribute.format,
                offset_bytes: attribute.offset,
                rate: InputRate::new(
                    binding.input_rate,
                    divisor.map_or(1, |divisor| divisor.divisor),
                ),
            });
        }
        Ok(())
    }

    fn assembly(&mut self, assembly: In<vk::PipelineInputAssemblyStateCreateInfo>) {
        self.state.draws_points |= assembly.topology == vk::PrimitiveTopology::POINT_LIST;
        self.set([
            Setting::Topology(assembly.topology),
            Setting::PrimitiveRestart(on(assembly.primitive_restart_enable)),
        ]);
    }

    fn rasterization(&mut self, raster: In<vk::PipelineRasterizationStateCreateInfo>) {
        let provoking = raster.next::<vk::PipelineRasterizationProvokingVertexStateCreateInfoEXT>();
        let lines = raster.next::<vk::PipelineRasterizationLineStateCreateInfoKHR>();
        let clip = raster.next::<vk::PipelineRasterizationDepthClipStateCreateInfoEXT>();
        self.state.draws_points |= raster.polygon_mode == vk::PolygonMode::POINT;
        self.set([
            Setting::Rasterization {
                polygon_mode: raster.polygon_mode,
                provoking_last: provoking.is_some_and(|state| {
                    state.provoking_vertex_mode == vk::ProvokingVertexModeEXT::LAST_VERTEX
                }),
                bresenham_lines: lines.is_some_and(|state| {
                    state.line_rasterization_mode == vk::LineRasterizationModeKHR::BRESENHAM
                }),
                depth_clip: clip.map_or(!on(raster.depth_clamp_enable), |state| {
                    on(state.depth_clip_enable)
                }),
                depth_clamp: on(raster.depth_clamp_enable),
            },
            Setting::RasterizerDiscard(on(raster.rasterizer_discard_enable)),
            Setting::CullMode(raster.cull_mode),
            Setting::FrontFace(raster.front_face),
            Setting::LineWidth(raster.line_width),
            Setting::DepthBiasEnable(on(raster.depth_bias_enable)),
            Setting::DepthBias(DepthBias {
                constant: raster.depth_bias_constant_factor,
                slope: raster.depth_bias_slope_factor,
                clamp: raster.depth_bias_clamp,
            }),
        ]);
    }

    fn viewports(&mut self, state: In<vk::PipelineViewportStateCreateInfo>) {
        let control = state.next::<vk::PipelineViewportDepthClipControlCreateInfoEXT>();
        self.state.negative_one_to_one_depth =
            control.is_some_and(|control| on(control.negative_one_to_one));
        self.set([Setting::ViewportCount(state.viewport_count)]);
        if !self.is_dynamic(Setting::Viewport(0, Default::default()).dynamic_states()) {
            self.set(
                (0..)
                    .zip(array!(state, p_viewports, viewport_count).iter())
                    .map(|(index, it)| Setting::Viewport(index, *it)),
            );
        }
        if !self.is_dynamic(Setting::Scissor(0, Default::default()).dynamic_states()) {
            self.set(
                (0..)
                    .zip(array!(state, p_scissors, scissor_count).iter())
                    .map(|(index, it)| Setting::Scissor(index, *it)),
            );
        }
    }

    fn multisample(&mut self, state: In<vk::PipelineMultisampleStateCreateInfo>) {
        let samples = state.rasterization_samples.as_raw();
        self.state.multisample = Multisample {
            samples,
            sample_mask: pointee!(state, p_sample_mask).map_or(u32::MAX, |mask| *mask),
            sample_shading: on(state.sample_shading_enable)
                && state.min_sample_shading * samples as f32 > 1.0,
            alpha_to_coverage: on(state.alpha_to_coverage_enable),
            alpha_to_one: on(state.alpha_to_one_enable),
        };
    }

    fn depth_stencil(&mut self, state: &vk::PipelineDepthStencilStateCreateInfo) {
        self.set([
            Setting::DepthTest(on(state.depth_test_enable)),
            Setting::DepthWrite(on(state.depth_write_enable)),
            Setting::DepthCompare(state.depth_compare_op),
            Setting::StencilTest(on(state.stencil_test_enable)),
        ]);
        for (which, face) in [
            (vk::StencilFaceFlags::FRONT, state.front),
            (vk::StencilFaceFlags::BACK, state.back),
        ] {
            let ops = StencilOps {
                fail: face.fail_op,
                pass: face.pass_op,
                depth_fail: face.depth_fail_op,
                compare: face.compare_op,
            };
            self.set([
                Setting::StencilOps(which, ops),
                Setting::StencilCompareMask(which, face.compare_mask),
                Setting::StencilWriteMask(which, face.write_mask),
                Setting::StencilReference(which, face.reference),
            ]);
        }
    }

    fn blending(&mut self, state: In<vk::PipelineColorBlendStateCreateInfo>) {
        self.state.logic_op = on(state.logic_op_enable).then_some(state.logic_op);
        self.set([Setting::BlendConstants(state.blend_constants)]);
        let pairs = self
            .state
            .colors
            .iter_mut()
            .zip(array!(state, p_attachments, attachment_count).iter());
        for (target, blend) in pairs.filter(|(target, _)| target.format != vk::Format::UNDEFINED) {
            target.write_mask = blend.color_write_mask;
            target.blend = on(blend.blend_enable).then_some(Blend {
                color: BlendEquation {
                    op: blend.color_blend_op,
                    source: blend.src_color_blend_factor,
                    destination: blend.dst_color_blend_factor,
                },
                alpha: BlendEquation {
                    op: blend.alpha_blend_op,
                    source: blend.src_alpha_blend_factor,
                    destination: blend.dst_alpha_blend_factor,
                },
            });
        }
    }

    /// The state that matters only if primitives are rasterised.
    fn fragments(&mut self, info: Info, targets: &Targets) {
        pointee!(info, p_viewport_state)
            .into_iter()
            .for_each(|state| self.viewports(state));
        pointee!(info, p_multisample_state)
            .into_iter()
            .for_each(|state| self.multisample(state));
        let tests = targets
            .depth_or_stencil
            .then(|| pointee!(info, p_depth_stencil_state))
            .flatten();
        self.depth_stencil(tests.as_deref().unwrap_or(&Default::default()));
        if targets
            .colors
            .iter()
            .any(|&format| format != vk::Format::UNDEFINED)
        {
            pointee!(info, p_color_blend_state)
                .into_iter()
                .for_each(|state| self.blending(state));
        }
    }
}

pub fn create(device: &Device, supply: &Supply, info: Info) -> Result<Pipeline> {
    let dynamic = pointee!(info, p_dynamic_state)
        .map(|state| array!(state, p_dynamic_states, dynamic_state_count).values());
    let state = GraphicsState {
        robustness: device.robustness,
        ..Default::default()
    };
    let mut builder = Builder {
        dynamic: dynamic.unwrap_or_default(),
        state,
        settings: Vec::new(),
    };

    let raster = pointee!(info, p_rasterization_state)
        .ok_or(Error::Invalid("a pipeline has no rasterisation state"))?;
    let rasterizes = !on(raster.rasterizer_discard_enable)
        || builder.is_dynamic(&[Dynamic::RASTERIZER_DISCARD_ENABLE]);
    let targets = Targets::new(info, rasterizes)?;
    if targets.colors.len() > MAX_COLOR_ATTACHMENTS {
        return Err(Error::Invalid("a pipeline has too many colour attachments"));
    }
    builder.state.multiview = targets.multiview;
    builder
        .state
        .colors
        .iter_mut()
        .zip(&targets.colors)
        .for_each(|(target, &format)| target.format = format);
    let dynamic_vertex_input = builder.is_dynamic(&[Dynamic::VERTEX_INPUT_EXT]);
    if !dynamic_vertex_input && let Some(input) = pointee!(info, p_vertex_input_state) {
        builder.vertex_input(input)?;
    }
    pointee!(info, p_input_assembly_state)
        .into_iter()
        .for_each(|assembly| builder.assembly(assembly));
    builder.rasterization(raster);
    if rasterizes {
        builder.fragments(info, &targets);
    }

    let (mut vertex, mut fragment) = (None, None);
    for stage in array!(info, p_stages, stage_count).iter() {
        match stage.stage {
            vk::ShaderStageFlags::FRAGMENT if !rasterizes => {}
            vk::ShaderStageFlags::FRAGMENT => fragment = Some(StageSource::new(stage)?),
            _ => vertex = Some(StageSource::new(stage)?),
        }
    }
    let vertex = vertex.ok_or(Error::Invalid("a pipeline has no vertex shader"))?;
    let recipe = Recipe::Graphics {
        vertex,
        fragment,
        state: Box::new(builder.state),
        dynamic_vertex_input,
    };
    Pipeline::new(
        device,
        supply,
        recipe,
        object!(info, layout as PipelineLayout)?.share(),
        builder.settings,
    )
}
