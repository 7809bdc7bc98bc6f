//! Clears of whole subresources, which are fills, and of rectangles within a pass, which are draws.

use ash::vk;
use russet_commands::{BindPoint, Draw, Error, Load, PendingClears, Recorder, Rendering, Result};
use russet_pipeline::limits::MAX_COLOR_ATTACHMENTS;
use zerocopy::{IntoBytes, transmute};

use crate::copy::{Contents, Runs};
use crate::image::{clipped, each_aspect};
use crate::shaders::{ClearArguments, DrawKey, Fragment};
use crate::{Image, Meta, record};

/// What to clear within the current pass.
#[derive(Clone, Copy, Debug, Default)]
pub struct AttachmentClears {
    /// The words of a `VkClearColorValue`.
    pub colors: [Option<[u32; 4]>; MAX_COLOR_ATTACHMENTS],
    pub depth: Option<f32>,
    pub stencil: Option<u32>,
}

impl Meta {
    /// `value` is the words of a `VkClearColorValue`, or a depth's bits and a stencil value.
    pub fn clear_image(
        &self,
        recorder: &mut Recorder,
        image: &Image,
        range: &vk::ImageSubresourceRange,
        value: [u32; 4],
    ) {
        record(recorder, false, |recorder| {
            each_aspect(range.aspect_mask).try_for_each(|aspect| {
                let value = match aspect {
                    vk::ImageAspectFlags::STENCIL => [value[1] & 0xff; 4],
                    _ => image.format.swizzle.inverse().apply(value, 0, 0),
                };
                self.clear_plane(recorder, image, &range.aspect_mask(aspect), value)
            })
        });
    }

    /// Every element gets the same bits, so the order of a level's elements does not matter.
    fn clear_plane(
        &self,
        recorder: &mut Recorder,
        image: &Image,
        range: &vk::ImageSubresourceRange,
        value: [u32; 4],
    ) -> Result<()> {
        let plane = image.plane(range.aspect_mask);
        if plane.format.channels.is_block() {
            return Err(Error::Usage("an image of blocks cannot be cleared"));
        }
        let (element, element_bytes) = (
            plane.format.encode(value).to_le_bytes(),
            plane.format.element_bytes() as usize,
        );
        let pattern: [u8; 16] = std::array::from_fn(|byte| element[byte % element_bytes]);
        let levels = plane.layout.levels();
        for index in clipped(
            range.base_mip_level,
            range.level_count,
            image.levels.min(levels.len() as u32),
        ) {
            let subresource = vk::ImageSubresourceLayers {
                aspect_mask: range.aspect_mask,
                mip_level: index,
                base_array_layer: range.base_array_layer,
                layer_count: range.layer_count,
            };
            let layers = image.layer_range(&subresource, 0, u32::MAX);
            let runs = Runs {
                start: image.address
                    + plane.offset_bytes
                    + plane.layout.element_offset_bytes(index, layers.start, 0, 0),
                size_bytes: levels[index as usize].size_bytes,
                layers: layers.len() as u32,
                layer_stride_bytes: plane.layout.layer_stride_bytes(),
            };
            self.set_runs(recorder, runs, Contents::Pattern(transmute!(pattern)))?;
        }
        Ok(())
    }

    /// `vkCmdClearAttachments`, which obeys conditional rendering.
    pub fn clear_attachments(
        &self,
        recorder: &mut Recorder,
        clears: &AttachmentClears,
        rects: &[vk::ClearRect],
    ) {
        record(recorder, true, |recorder| {
            self.draw_clears(recorder, clears, rects)
        });
    }

    /// Begins a pass, and draws the clears that the hardware cannot do as it loads tiles.
    pub fn begin_rendering(&self, recorder: &mut Recorder, rendering: &Rendering) {
        let pending = recorder.begin_rendering(rendering);
        if pending == PendingClears::default() {
            return;
        }
        let value = |load: Option<Load>, pending: bool| match load {
            Some(Load::Clear(value)) if pending => Some(value),
            _ => None,
        };
        let clears = AttachmentClears {
            colors: std::array::from_fn(|index| {
                value(
                    rendering.colors[index].map(|color| color.attachment.load),
                    pending.colors >> index & 1 != 0,
                )
            }),
            depth: value(rendering.depth.map(|depth| depth.load), pending.depth)
                .map(|value| f32::from_bits(value[0])),
            stencil: value(
                rendering.stencil.map(|stencil| stencil.load),
                pending.stencil,
            )
            .map(|value| value[0]),
        };
        let rect = vk::ClearRect {
            rect: rendering.area,
            base_array_layer: 0,
            layer_count: rendering.layers.max(1),
        };
        record(recorder, false, |recorder| {
            self.draw_clears(recorder, &clears, &[rect])
        });
    }

    fn draw_clears(
        &self,
        recorder: &mut Recorder,
        clears: &AttachmentClears,
        rects: &[vk::ClearRect],
    ) -> Result<()> {
        let pass = *recorder.rendering().ok_or(Error::Usage(
            "attachments are cleared outside a render pass",
        ))?;
        let present = |index: usize| pass.colors[index].is_some() && clears.colors[index].is_some();
        let colors = (0..MAX_COLOR_ATTACHMENTS)
            .fold(0, |mask, index| mask | u8::from(present(index)) << index);
        let (depth, stencil) = (
            pass.depth.and(clears.depth),
            pass.stencil.and(clears.stencil),
        );
        if colors == 0 && depth.is_none() && stencil.is_none() {
            return Ok(());
        }
        let attachments = pass
            .colors
            .iter()
            .flatten()
            .map(|color| color.attachment)
            .chain(pass.depth)
            .chain(pass.stencil);
        let multiview = pass.view_mask != 0;
        let key = DrawKey {
            fragment: Fragment::Clear { colors },
            formats: pass
                .colors
                .map(|color| color.map_or(vk::Format::UNDEFINED, |color| color.format)),
            samples: attachments
                .map(|attachment| attachment.surface.samples)
                .max()
                .unwrap_or(1),
            layered: !multiview && pass.layers > 1,
            multiview,
        };
        self.bind_draw(recorder, key)?;
        let arguments: ClearArguments = clears.colors.map(Option::unwrap_or_default);
        recorder.push_constants(BindPoint::Graphics, 0, arguments.as_bytes());

        let raster = recorder.raster_state_mut();
        (raster.depth_test, raster.depth_write) = (depth.is_some(), depth.is_some());
        raster.stencil_test = stencil.is_some();
        raster.stencil = [vk::StencilOpState {
            pass_op: vk::StencilOp::REPLACE,
            compare_op: vk::CompareOp::ALWAYS,
            write_mask: 0xff,
            reference: stencil.unwrap_or(0) & 0xff,
            ..Default::default()
        }; 2];
        for rect in rects {
            let layers = if key.layered {
                clipped(rect.base_array_layer, rect.layer_count, pass.layers)
            } else {
                0..1
            };
            cover(recorder, rect.rect, depth.unwrap_or(0.0), layers);
        }
        Ok(())
    }
}

/// Draws the bound pipeline over a rectangle of some layers, at one depth.
pub(crate) fn cover(
    recorder: &mut Recorder,
    rect: vk::Rect2D,
    depth: f32,
    layers: std::ops::Range<u32>,
) {
    let state = recorder.viewports_mut();
    state.scissors[0] = rect;
    state.viewports[0] = vk::Viewport {
        x: rect.offset.x as f32,
        y: rect.offset.y as f32,
        width: rect.extent.width as f32,
        height: rect.extent.height as f32,
        min_depth: depth,
        max_depth: depth,
    };
    let instances = layers.len() as u32;
    recorder.draw(Draw {
        indexed: false,
        count: 3,
        instances,
        first: 0,
        vertex_offset: 0,
        first_instance: layers.start,
    });
}
