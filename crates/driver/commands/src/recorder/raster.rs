//! Translates Vulkan's raster state to the hardware's words.

use ash::vk;
use russet_pipeline::limits::MAX_VIEWPORTS;
use russet_streams::apple9::ppp::{self, DrawState};
use russet_streams::apple9::vdm::Primitive;
use russet_streams::pass::{DepthBias, Scissor};
use russet_streams::ppp::{
    CompareFunction, Cull, DepthPromise, Face, Face2, FragmentControl, ObjectType, PassType,
    PolygonMode, RegionClip, Stencil, StencilOp, Viewport, VisibilityMode,
};

use super::bindings::Bindings;
use super::render::{Render, Tables};
use crate::{Error, GraphicsPipeline, RasterState, Result, Viewports};

/// How many counters a render can index.
pub(super) const OCCLUSION_COUNTERS: u32 = 1 << 15;
/// The unit of the region clip.
const REGION_PX: u16 = 32;
/// Scales the constant depth bias of a 16-bit buffer: two steps, which is sure to resolve.
const UNORM_DEPTH_BIAS_UNIT: f32 = 1.0 / 32768.0;

pub(super) fn primitive(topology: vk::PrimitiveTopology) -> Result<Primitive> {
    Ok(match topology {
        vk::PrimitiveTopology::POINT_LIST => Primitive::Points,
        vk::PrimitiveTopology::LINE_LIST => Primitive::Lines,
        vk::PrimitiveTopology::LINE_STRIP => Primitive::LineStrip,
        vk::PrimitiveTopology::TRIANGLE_LIST => Primitive::Triangles,
        vk::PrimitiveTopology::TRIANGLE_STRIP => Primitive::TriangleStrip,
        vk::PrimitiveTopology::TRIANGLE_FAN => Primitive::TriangleFan,
        _ => {
            return Err(Error::Usage(
                "adjacency and patches need shader stages that the driver lacks",
            ));
        }
    })
}

/// The corner of a primitive that gives it its flat varyings.
pub(super) fn provoking_vertex(raster: &RasterState, primitive: Primitive) -> u8 {
    match primitive {
        _ if raster.provoking_last => 2,
        Primitive::TriangleFan => 1,
        _ => 0,
    }
}

/// Vulkan numbers its comparisons and stencil operations as the hardware does.
fn compare(op: vk::CompareOp) -> CompareFunction {
    CompareFunction::from_bits(op.as_raw() as u8 & 7)
}

fn stencil_op(op: vk::StencilOp) -> StencilOp {
    StencilOp::from_bits(op.as_raw() as u8 & 7)
}

fn stencil(state: Option<&vk::StencilOpState>) -> Stencil {
    let Some(state) = state else {
        return Stencil::new()
            .with_function(CompareFunction::Always)
            .with_read_mask(0xff)
            .with_write_mask(0xff);
    };
    Stencil::new()
        .with_function(compare(state.compare_op))
        .with_read_mask(state.compare_mask as u8)
        .with_write_mask(state.write_mask as u8)
        .with_depth_pass(stencil_op(state.pass_op))
        .with_depth_fail(stencil_op(state.depth_fail_op))
        .with_stencil_fail(stencil_op(state.fail_op))
}

/// Appends entries to a table unless it ends with them, and gives the index of the first.
fn intern<T: Copy + PartialEq>(table: &mut Vec<T>, entries: &[T]) -> u16 {
    if !table.ends_with(entries) {
        table.extend_from_slice(entries);
    }
    (table.len() - entries.len()) as u16
}

/// The bounds of a fragment's depth.
pub(super) fn depth_range(raster: &RasterState, viewport: &vk::Viewport) -> [f32; 2] {
    let (near, far) = (viewport.min_depth, viewport.max_depth);
    if raster.depth_clamp {
        [near.min(far), near.max(far)]
    } else {
        [0.0, 1.0]
    }
}

/// Clipping has a guard band, so the scissor also keeps primitives inside the viewport.
fn scissor(
    raster: &RasterState,
    viewport: &vk::Viewport,
    rectangles: [vk::Rect2D; 2],
    size_px: [u32; 2],
) -> Scissor {
    let bounds = |start: f32, length: f32, span: fn(&vk::Rect2D) -> (i32, u32), size: u32| {
        let (mut low, mut high) = (
            start.min(start + length).floor() as i64,
            start.max(start + length).ceil() as i64,
        );
        for (offset, extent) in rectangles.iter().map(span) {
            (low, high) = (
                low.max(offset.into()),
                high.min(i64::from(offset) + i64::from(extent)),
            );
        }
        let low = low.clamp(0, size.into());
        (low as u16, high.clamp(low, size.into()) as u16)
    };
    let (min_x, max_x) = bounds(
        viewport.x,
        viewport.width,
        |rect| (rect.offset.x, rect.extent.width),
        size_px[0],
    );
    let (min_y, max_y) = bounds(
        viewport.y,
        viewport.height,
        |rect| (rect.offset.y, rect.extent.height),
        size_px[1],
    );
    let [min_z, max_z] = depth_range(raster, viewport);
    Scissor {
        min_x,
        max_x,
        min_y,
        max_y,
        min_z,
        max_z,
    }
}

/// The encoded viewports of a draw.
pub(super) struct ViewportWords {
    words: [u32; ppp::viewport_words(MAX_VIEWPORTS)],
    count: usize,
    /// The index of the first viewport's scissor.
    pub scissor: u16,
}

impl ViewportWords {
    pub fn new(
        raster: &RasterState,
        state: &Viewports,
        render: &Render,
        tables: &mut Tables,
    ) -> Self {
        let count = (state.count as usize).clamp(1, MAX_VIEWPORTS);
        let size_px = render.size_px();
        let mut scissors = [Scissor::default(); MAX_VIEWPORTS];
        let mut transforms = [Viewport::default(); MAX_VIEWPORTS];
        for (index, viewport) in state.viewports[..count].iter().enumerate() {
            scissors[index] = scissor(
                raster,
                viewport,
                [state.scissors[index], render.target.area],
                size_px,
            );
            transforms[index] = Viewport {
                translate_x: viewport.x + viewport.width / 2.0,
                scale_x: viewport.width / 2.0,
                translate_y: viewport.y + viewport.height / 2.0,
                scale_y: viewport.height / 2.0,
                translate_z: viewport.min_depth,
                scale_z: viewport.max_depth - viewport.min_depth,
            };
        }
        let scissors = &scissors[..count];
        let visible = scissors
            .iter()
            .filter(|scissor| scissor.min_x < scissor.max_x && scissor.min_y < scissor.max_y);
        let first =
            |edge: fn(&Scissor) -> u16| visible.clone().map(edge).min().unwrap_or(0) / REGION_PX;
        let last = |edge: fn(&Scissor) -> u16| {
            (visible.clone().map(edge).max().unwrap_or(1) - 1) / REGION_PX
        };
        let region = RegionClip::new()
            .with_enable(true)
            .with_first_x(first(|scissor| scissor.min_x))
            .with_last_x(last(|scissor| scissor.max_x))
            .with_first_y(first(|scissor| scissor.min_y))
            .with_last_y(last(|scissor| scissor.max_y));
        let mut words = [0; ppp::viewport_words(MAX_VIEWPORTS)];
        ppp::encode_viewports(region, &transforms[..count], &mut words);
        Self {
            words,
            count,
            scissor: intern(&mut tables.scissors, scissors),
        }
    }

    pub fn words(&self) -> &[u32] {
        &self.words[..ppp::viewport_words(self.count)]
    }
}

/// All raster words of a draw but its fragment launch and its scissor.
pub(super) fn draw_state(
    bindings: &Bindings,
    pipeline: &GraphicsPipeline,
    primitive: Primitive,
    render: &Render,
    tables: &mut Tables,
) -> DrawState {
    let raster = &bindings.raster;
    let traits = pipeline.interface.fragment;
    let (object_type, polygon_mode) = match (primitive, raster.polygon_mode) {
        (Primitive::Points, _) => (ObjectType::PointRisingV, PolygonMode::Fill),
        (Primitive::Lines | Primitive::LineStrip, _) => (ObjectType::Line, PolygonMode::Fill),
        (_, vk::PolygonMode::LINE) => (ObjectType::LineFilledTriangle, PolygonMode::Line),
        (_, vk::PolygonMode::POINT) => (ObjectType::PointFilledTriangle, PolygonMode::Point),
        _ => (ObjectType::Triangle, PolygonMode::Fill),
    };
    let is_polygon = !matches!(object_type, ObjectType::PointRisingV | ObjectType::Line);
    let depth_test = raster.depth_test && render.target.depth.is_some();
    let stencil_test = raster.stencil_test && render.target.stencil.is_some();
    let depth_bias = raster.depth_bias_enable && is_polygon;
    let visibility_mode = match bindings.occlusion_query {
        Some(query) if query.precise => VisibilityMode::Counting,
        Some(_) => VisibilityMode::Boolean,
        None => VisibilityMode::Off,
    };
    // Hidden surface removal keeps one fragment a pixel, so samples need ordered passes.
    let pass_type = match (traits.tests_late, traits.ordered || render.tile.samples > 1) {
        (true, _) => PassType::TranslucentPunchThrough,
        (false, true) => PassType::Translucent,
        (false, false) => PassType::Opaque,
    };

    let mut state = pipeline.linked_state;
    state.fragment_shader.coefficients =
        pipeline.coefficients[usize::from(raster.provoking_last)].offset();
    state.has_tile_memory = render.tile.element_bytes.iter().any(|&bytes| bytes != 0);
    let control = FragmentControl::new()
        .with_unknown_9(true)
        .with_visibility_mode(visibility_mode)
        .with_disable_tag_write(raster.rasterizer_discard);
    state.control = control
        .with_scissor(true)
        .with_depth_bias(depth_bias)
        .with_stencil_test(stencil_test)
        .with_two_sided_stencil(stencil_test)
        .with_disable_triangle_merging(polygon_mode != PolygonMode::Fill);
    state.control_2 = control
        .with_pass_type(pass_type)
        .with_disable_triangle_merging(
            traits.needs_derivatives || traits.tests_late || object_type != ObjectType::Triangle,
        );
    let face = Face::new()
        .with_line_width_minus_1(
            ((raster.line_width * 16.0) as u32)
                .saturating_sub(1)
                .min(0xff) as u8,
        )
        .with_polygon_mode(polygon_mode)
        .with_depth_function(if depth_test {
            compare(raster.depth_compare)
        } else {
            CompareFunction::Always
        })
        .with_disable_depth_write(!(depth_test && raster.depth_write));
    state.faces = raster.stencil.each_ref().map(|side| {
        (
            face.with_stencil_reference(side.reference as u8),
            stencil(stencil_test.then_some(side)),
        )
    });
    state.face_2 = Face2::new()
        .with_polygon_mode(polygon_mode)
        .with_disable_depth_write(true)
        .with_depth_promise(if traits.writes_depth {
            DepthPromise::Any
        } else {
            DepthPromise::Unchanged
        })
        .with_depth_function(CompareFunction::Always)
        .with_object_type(object_type);
    state.cull = Cull::from_bits(0)
        .with_front(raster.cull_mode.contains(vk::CullModeFlags::FRONT))
        .with_back(raster.cull_mode.contains(vk::CullModeFlags::BACK))
        .with_front_is_counter_clockwise(raster.front_face == vk::FrontFace::COUNTER_CLOCKWISE)
        .with_flat_vertex_plus_1(provoking_vertex(raster, primitive) + 1)
        .with_depth_clip(raster.depth_clip)
        .with_depth_clamp(!raster.depth_clip)
        .with_multisample_primitives(object_type == ObjectType::Line && raster.bresenham_lines)
        .with_rasteriser_discard(raster.rasterizer_discard);
    if let Some(query) = bindings.occlusion_query {
        state
            .occlusion_query
            .set_index((query.index % OCCLUSION_COUNTERS) as u16);
    }
    if depth_bias {
        let unit = if render.has_unorm_depth() {
            UNORM_DEPTH_BIAS_UNIT
        } else {
            1.0
        };
        let bias = raster.depth_bias;
        let entry = DepthBias {
            constant: bias.constant * unit,
            slope_scale: bias.slope,
            clamp: bias.clamp,
        };
        state
            .table_indices
            .set_depth_bias(intern(&mut tables.depth_biases, &[entry]));
    }
    state
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rectangle(x: i32, y: i32, width: u32, height: u32) -> vk::Rect2D {
        vk::Rect2D {
            offset: vk::Offset2D { x, y },
            extent: vk::Extent2D { width, height },
        }
    }

    fn bounds(viewport: vk::Viewport, api_scissor: vk::Rect2D) -> [u16; 4] {
        let found = scissor(
            &RasterState::default(),
            &viewport,
            [api_scissor, rectangle(4, 0, 96, 80)],
            [100, 80],
        );
        [found.min_x, found.max_x, found.min_y, found.max_y]
    }

    #[test]
    fn the_scissor_stays_inside_a_flipped_viewport_and_the_render_area() {
        let flipped = vk::Viewport {
            x: -10.0,
            y: 60.5,
            width: 70.5,
            height: -50.0,
            ..Default::default()
        };
        assert_eq!(
            bounds(flipped, rectangle(0, 0, i32::MAX as u32, u32::MAX)),
            [4, 61, 10, 61]
        );
        assert_eq!(
            bounds(flipped, rectangle(200, 20, 5, 5)),
            [100, 100, 20, 25]
        );
    }

    #[test]
    fn a_table_reuses_only_its_last_entries() {
        let mut table = Vec::new();
        let indices = [&[1, 2][..], &[1, 2], &[2], &[1]].map(|entries| intern(&mut table, entries));
        assert_eq!((indices, table), ([0, 0, 1, 2], vec![1, 2, 1]));
    }
}
